package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"
)

const (
	logPrefix = "log:"
	// logMemory is how long a log is remembered once no file holds it.
	logMemory = 400 * 24 * time.Hour
	// patience is how long a last line may wait for its end before runs mention it.
	patience = time.Hour
)

// log is a run of lines that only grows. Over time it is in several files: the
// live one, a renamed one, a zipped one, a copy.
type log struct {
	outline
	// Number tells logs that begin with the same line apart.
	Number int `json:"number"`
	// Gone is when a plan first found it in no file.
	Gone time.Time `json:"gone,omitzero"`
}

func (l *log) memo() string { return fmt.Sprintf("%s%016x-%d", logPrefix, l.Head, l.Number) }

// logFile is what a file was found to hold, for as long as its stat stays.
type logFile struct {
	Stat stat `json:"stat"`
	// Log is the name of its log's memo, or empty if it has no line to read.
	Log    string `json:"log,omitempty"`
	Edges  edges  `json:"edges"`
	Size   int64  `json:"size"`
	Zipped bool   `json:"zipped,omitempty"`
}

// logWork is the part of a log that a segment reads.
type logWork struct {
	Log   string `json:"log"`
	Edges edges  `json:"edges"`
	From  place  `json:"from"`
	To    int64  `json:"to"`
}

// logPlanner finds which log each file holds, and which file has the most of each log.
type logPlanner struct {
	*planner
	byHead map[uint64][]*log
}

func (p *planner) planLogs(ctx context.Context, found []file) error {
	l := logPlanner{p, map[uint64][]*log{}}
	for name := range p.facts.Memos {
		if strings.HasPrefix(name, logPrefix) {
			known := recall[log](p.facts.Memos, name)
			l.byHead[known.Head] = append(l.byHead[known.Head], &known)
		}
	}
	for _, alike := range l.byHead {
		slices.SortFunc(alike, func(a, b *log) int { return cmp.Compare(a.Number, b.Number) })
	}
	works, fullest := make([]logWork, len(found)), map[string]int{}
	for i, f := range found {
		works[i] = l.offer(ctx, f)
		if best, ok := fullest[works[i].Log]; !ok || works[i].To > works[best].To {
			fullest[works[i].Log] = i
		}
	}
	for i, w := range works {
		if w.Log == "" || fullest[w.Log] != i {
			continue
		}
		if w.From = recall[place](p.facts.Reached, w.Log); w.From.Settings != p.task.Fingerprint {
			w.From = place{Settings: p.task.Fingerprint}
		}
		if w.To > w.From.Seen {
			p.add(found[i], work{Log: &w})
		}
	}
	p.forget(p.gone(found)...)
	l.age(fullest)
	return ctx.Err()
}

// offer returns what a file has to read, from its first line on.
func (l logPlanner) offer(ctx context.Context, f file) logWork {
	held := recall[logFile](l.facts.Memos, f.memo())
	if held.Stat != f.stat || held.Log == "" && held.Size > 0 {
		var err error
		switch held, err = l.identify(ctx, f); {
		case errors.Is(err, fs.ErrNotExist): // rotated since it was listed
			return logWork{}
		case errors.Is(err, io.ErrUnexpectedEOF) && f.stat.age() < patience:
			l.warn("%s is still being written, so it is left for the next run", f)
			return logWork{}
		case err != nil:
			l.fail(f, explainCut(err))
			return logWork{}
		}
		l.plan.Memos[f.memo()] = encode(held)
	}
	w := logWork{Log: held.Log, Edges: held.Edges, To: held.Edges.End}
	if l.finished(held) {
		w.To = held.Size
	} else if held.Size > w.To && l.Settle == nil && f.stat.age() > patience {
		l.warn("the last line of %s has no line break, so it waits for its end. To load such a line once its file is quiet, set settle", f)
	}
	return w
}

// finished reports whether a file's last line is all that there will be of it.
func (l logPlanner) finished(f logFile) bool {
	return f.Zipped || l.Settle != nil && f.Stat.age() >= *l.Settle
}

func (l logPlanner) identify(ctx context.Context, f file) (logFile, error) {
	c, err := l.open(f)
	if err != nil {
		return logFile{}, err
	}
	defer c.close()
	own, size, err := c.survey(ctx, f.stat.Size)
	held := logFile{Stat: f.stat, Edges: own.edges, Size: size, Zipped: c.zipped}
	if err != nil || size == 0 || own.End == 0 && !l.finished(held) {
		return held, err
	}
	found := &log{}
	for _, known := range l.byHead[own.Head] {
		if same, err := c.copies(own, known.outline); err != nil {
			return held, err
		} else if same {
			found = known
			break
		}
		found.Number = known.Number + 1
	}
	if isNew := !slices.Contains(l.byHead[own.Head], found); isNew || own.End > found.End {
		if found.outline = own; isNew {
			l.byHead[own.Head] = append(l.byHead[own.Head], found)
		}
		l.plan.Memos[found.memo()] = encode(found)
	}
	held.Log = found.memo()
	return held, nil
}

// age notes since when each log has been in no file, and forgets those long gone.
func (l logPlanner) age(present map[string]int) {
	now := l.facts.Segments[0].Now
	for _, alike := range l.byHead {
		for _, known := range alike {
			switch _, there := present[known.memo()]; {
			case there && !known.Gone.IsZero():
				known.Gone = time.Time{}
			case !there && known.Gone.IsZero():
				known.Gone = now
			case !there && now.Sub(known.Gone) > logMemory:
				l.forget(known.memo())
				continue
			default:
				continue
			}
			l.plan.Memos[known.memo()] = encode(known)
		}
	}
}
