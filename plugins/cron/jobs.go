package main

import (
	"fmt"
	"slices"
	"time"

	peapod "peapod.dev/sdk"
)

const (
	// slotKey is the annotation that holds the time for which a Job was scheduled.
	slotKey = "examples.peapod.dev/slot"
	// heldKey is the annotation on a Job that stays suspended until its slot is in the journal.
	heldKey = "examples.peapod.dev/held"
)

// jobs are a Cron's children, each list oldest first.
type jobs struct {
	held, running, succeeded, failed []peapod.Object
	lastSlot                         time.Time
}

func sortJobs(children []peapod.Object) (sorted jobs) {
	slices.SortStableFunc(children, func(a, b peapod.Object) int { return slotOf(a).Compare(slotOf(b)) })
	for _, job := range children {
		// Not Readiness: a finished Job has finished even while it is being deleted.
		ended := func(how string) bool { return job.Condition(how).GetString("status") == "True" }
		switch {
		case ended("Complete"):
			sorted.succeeded = append(sorted.succeeded, job)
		case ended("Failed"):
			sorted.failed = append(sorted.failed, job)
		case job.Annotation(heldKey) != "" && !job.IsTerminating():
			sorted.held = append(sorted.held, job)
		default:
			sorted.running = append(sorted.running, job)
		}
		sorted.lastSlot = slotOf(job)
	}
	return sorted
}

func slotOf(job peapod.Object) time.Time { return parseTime(job.Annotation(slotKey)) }

func (j jobs) active() (names []string) {
	for _, job := range slices.Concat(j.running, j.held) {
		names = append(names, job.Name())
	}
	return names
}

// keep spares what is active and the newest of the rest. The host prunes the others.
func (j jobs) keep(cx *context) {
	newest := func(jobs []peapod.Object, limit int) []peapod.Object { return jobs[max(len(jobs)-limit, 0):] }
	history := slices.Concat(newest(j.succeeded, cx.Spec.SuccessfulJobsHistoryLimit), newest(j.failed, cx.Spec.FailedJobsHistoryLimit))
	for _, job := range history {
		cx.Keep(peapod.Job, job.Name())
	}

	replacing := len(j.held) > 0 && cx.Spec.ConcurrencyPolicy == replace
	inTheWay := false
	for _, job := range j.running {
		if replacing && !job.IsTerminating() {
			cx.Remove(job)
			cx.Event(peapod.Normal, "Replaced", fmt.Sprintf("Job %s was still running at the next slot", job.Name()))
			inTheWay = true
		} else {
			cx.Keep(peapod.Job, job.Name())
		}
	}
	for _, job := range j.held {
		if inTheWay {
			cx.Keep(peapod.Job, job.Name())
		} else {
			release(cx, job)
		}
	}
}

// create makes a slot's Job, held so that it cannot run yet. If it is lost before its slot is in
// the journal, making it again repeats no work.
func create(cx *context, slot time.Time) {
	template := cx.Spec.JobTemplate
	// A Job's name becomes a label's value, so with the slot's ten digits it must fit in 63.
	name := fmt.Sprintf("%s-%d", peapod.FitName(cx.Name, 52), slot.Unix())
	cx.Ensure(peapod.Merge(
		peapod.Object{"apiVersion": "batch/v1", "kind": "Job", "metadata": template.Metadata, "spec": template.Spec},
		peapod.Object{
			"metadata": peapod.Object{"name": name, "annotations": peapod.Object{slotKey: slot, heldKey: "true"}},
			"spec":     peapod.Object{"suspend": true},
		},
	))
}

// release lets a held Job run. It plans the Job as it exists, since the template may have been
// edited meanwhile and most of a Job cannot be.
func release(cx *context, job peapod.Object) {
	metadata := peapod.Object{"labels": job.Get("metadata", "labels"), "annotations": job.Get("metadata", "annotations")}
	cx.Ensure(peapod.Merge(job.WithOnly(peapod.Object{"metadata": metadata, "spec": job["spec"]}), peapod.Object{
		"metadata": peapod.Object{"annotations": peapod.Object{heldKey: nil}},
		"spec":     peapod.Object{"suspend": cx.Spec.JobTemplate.Spec["suspend"] == true},
	}))
	cx.Event(peapod.Normal, "Started", "Job "+job.Name())
}
