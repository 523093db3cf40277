package sluicev1

// Ranged reports whether the runs that the check follows read a range of time.
func (c *Check) Ranged() bool {
	return c.GetReach() != Check_REACH_ALL && c.GetReach() != Check_REACH_PART
}

// CountsTable reports whether the rows that a stated total is about can be told in the table.
func (c *Check) CountsTable() bool {
	return c.GetReach() == Check_REACH_ALL || c.GetReach() == Check_REACH_NEWEST || c.GetRangeColumn() != ""
}
