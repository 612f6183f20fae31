// Cron starts a Job at each time on a schedule, and never twice for one.
package main

import (
	"fmt"
	"time"

	peapod "peapod.dev/sdk"
)

// slotNote is the journal's record of the latest slot that got a Job. Jobs cannot be that record,
// since they are deleted.
const slotNote = "slot"

func reconcile(cx *context) error {
	jobs := sortJobs(cx.Children(peapod.Job))
	status := Status{Active: jobs.active(), LastScheduleTime: recordSlot(cx, jobs.lastSlot)}
	jobs.keep(cx)

	var err error
	status.NextScheduleTime, err = advance(cx, jobs, status.LastScheduleTime)
	cx.SetStatus(status)
	// Only an edit cures a bad schedule, and until then the history is still to be pruned.
	cx.ReadyIf(err)
	return nil
}

// recordSlot notes the latest slot that any Job has had, before any held Job is released.
func recordSlot(cx *context, seen time.Time) time.Time {
	noted, _ := cx.Note(slotNote)
	// Status outlives a kubectl replace, which drops the journal.
	last := latestOf(seen, parseTime(noted), parseTime(cx.Subject.GetString("status", "lastScheduleTime")))
	if last.After(parseTime(noted)) {
		cx.SetNote(slotNote, last.Format(time.RFC3339))
	}
	return last
}

// advance starts the slot that is due, if one is, and returns the next.
func advance(cx *context, jobs jobs, last time.Time) (time.Time, error) {
	now, created := cx.Now(), parseTime(cx.Subject.GetString("metadata", "creationTimestamp"))
	if created.IsZero() {
		// A manifest that is only being rendered has missed nothing.
		created = now.Truncate(time.Second)
	}
	schedule, err := parseSchedule(cx.Spec.Schedule, cx.Spec.TimeZone, created)
	if err != nil || cx.Spec.Suspend {
		return time.Time{}, err
	}
	if slot, due := schedule.latest(latestOf(created, last), now); due {
		start(cx, jobs, slot)
	}
	next := schedule(latestOf(now, last))
	if next.IsZero() {
		return next, peapod.Stalled("spec.schedule %q has no slot in the next five years: check its day and month", cx.Spec.Schedule)
	}
	cx.WakeAfter(next.Sub(now))
	return next, nil
}

func start(cx *context, jobs jobs, slot time.Time) {
	deadline, when := cx.Spec.StartingDeadlineSeconds, slot.Format(time.RFC3339)
	switch {
	case deadline != nil && cx.Now().Sub(slot) > time.Duration(*deadline)*time.Second:
		cx.Event(peapod.Warning, "Missed", fmt.Sprintf("The slot %s did not start within %d s", when, *deadline))
	case len(jobs.held) > 0:
		// One at a time: its release wakes the Cron again.
	case cx.Spec.ConcurrencyPolicy == forbid && len(jobs.running) > 0:
		cx.Event(peapod.Normal, "Delayed", fmt.Sprintf("The slot %s waits for Job %s", when, jobs.running[0].Name()))
	default:
		create(cx, slot)
	}
}

func init() {
	peapod.Register("cron", "0.1.0", peapod.Controller[Spec, Status]{
		For: peapod.Kind{APIVersion: "examples.peapod.dev/v1", Kind: "Cron"},
		CRD: peapod.CRD{Columns: []peapod.Column{
			{Name: "Schedule", Path: ".spec.schedule"},
			{Name: "Suspend", Path: ".spec.suspend"},
			{Name: "Last", Path: ".status.lastScheduleTime"},
		}},
		Owns:      []peapod.Kind{peapod.Job},
		Reconcile: reconcile,
	})
}

func main() {}
