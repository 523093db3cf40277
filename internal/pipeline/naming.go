package pipeline

import (
	"errors"
	"fmt"
	"regexp"
)

var namingKey = optional("naming", object(
	required("business", checked(validBusiness), "The line of business, such as ads."),
	required("system", checked(validSystem), "The source system's number, from 0 to 99."),
	optional("every", choice(periodNames...), "The frequency in the names of the tasks' own tables. Default: day."),
), "Names tables as ods_<business><system>_<table>_<frequency><form>.")

var (
	businessForm = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	systemForm   = regexp.MustCompile(`^\d\d?$`)
)

func validBusiness(text string) error {
	if !businessForm.MatchString(text) {
		return errors.New("must be lower-case letters, digits and underscores, beginning with a letter")
	}
	return nil
}

func validSystem(text string) error {
	if !systemForm.MatchString(text) {
		return errors.New("must be a number from 0 to 99")
	}
	return nil
}

var frequencies = map[string]string{"run": "r", "halfhour": "hh", "hour": "h", "day": "d", "week": "w", "month": "m", "year": "y"}

// conventional returns the name that naming gives a form of a table, or plain if the file has no naming.
func (r *resolver) conventional(table, every, form, plain string) string {
	naming := r.root.get("naming")
	if !naming.sound() {
		return plain
	}
	return fmt.Sprintf("ods_%s%02d_%s_%s%s", naming.get("business").str(), naming.get("system").intOr(0), table, frequencies[every], form)
}

// tableName returns the name of a task's own table.
func (r *resolver) tableName(task *node) string {
	plain := task.get("table").textOr(task.name)
	name := r.conventional(plain, r.root.get("naming").get("every").textOr("day"), "a", plain)
	if err := validIdentifier(name); err != nil {
		r.lacks(task, "%v; set table to a shorter one", err)
	}
	return name
}
