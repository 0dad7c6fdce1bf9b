package durable

import (
	"errors"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
)

// The DBOS names with which data format 6 stored cron triggers.
const (
	tickWorkflow  = "tick"
	scheduleQueue = "schedules"
)

// deleteStoredSchedules deletes the DBOS schedules of data format 6, with their ticks and their queue. It must precede
// the launch, after which DBOS would enqueue ticks that nothing dequeues. The queue is deleted last, so that the next
// launch completes an interrupted deletion.
func (r *Runtime) deleteStoredSchedules() error {
	schedules, err := dbos.ListSchedules(r.dbos)
	if err != nil {
		return err
	}
	if _, err := dbos.RetrieveQueue(r.dbos, scheduleQueue); errors.Is(err, dbos.ErrQueueNotFound) && len(schedules) == 0 {
		return nil
	}
	for _, schedule := range schedules {
		if err := dbos.DeleteSchedule(r.dbos, schedule.ScheduleName); err != nil {
			return err
		}
	}
	for {
		ticks, err := dbos.ListWorkflows(r.dbos,
			dbos.WithFilterName(tickWorkflow), dbos.WithFilterLimit(200), dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
		if err != nil {
			return err
		}
		if len(ticks) == 0 {
			return dbos.DeleteQueue(r.dbos, scheduleQueue)
		}
		ids := make([]string, len(ticks))
		for i, tick := range ticks {
			ids[i] = tick.ID
		}
		if err := r.DeleteWorkflows(ids); err != nil {
			return err
		}
	}
}
