package peapod

import (
	"cmp"
	"fmt"

	"peapod.dev/sdk/internal/codec"
)

// revisionKey is the annotation on a child that holds the hash of the plan it was made from.
const revisionKey = "sdk.peapod.dev/revision"

var errUnobserved = Waiting("its controller has not caught up yet")

// EnsureReady plans a child, and returns nil once it exists as now planned and is ready by
// [Object.Readiness]. Until then the error is [Waiting], and if the child has failed it is [Stalled].
//
// Reading a child and asking whether it is ready is not the same: just after an edit, that finds the old one.
func (cx *Context[Spec, Status]) EnsureReady(child any, options ...Option) error {
	planned := asObject(codec.Plain(child))
	kind, revision := planned.Kind(), ""
	// A create-once child never follows the plan, and a Secret must carry no hash of its values.
	if combine(options)["update"] != "never" && kind != Secret {
		revision = Hash(planned)
		planned = Merge(planned, Object{"metadata": Object{"annotations": Object{revisionKey: revision}}})
	}
	cx.Ensure(planned, options...)

	err := Waiting("it is being created")
	for _, live := range cx.Children(kind) {
		inPlace := live.Namespace() == "" || live.Namespace() == cmp.Or(planned.Namespace(), cx.Namespace)
		switch {
		case live.Name() != planned.Name() || !inPlace:
		case revision != "" && live.Annotation(revisionKey) != revision:
			err = Waiting("it is being updated")
		default:
			err = live.Readiness()
		}
	}
	switch {
	case IsStalled(err):
		return fmt.Errorf("%s %s failed: %w", kind.Kind, planned.Name(), err)
	case err != nil:
		return fmt.Errorf("%s %s: %w", kind.Kind, planned.Name(), err)
	}
	return nil
}

// Readiness is nil for an object that is ready, [Waiting] for one that may yet be, and [Stalled] for
// one that has failed. A Job, or a Pod that runs once, is ready when it has succeeded.
//
// It knows Deployments, StatefulSets, DaemonSets, Jobs, Pods and claims, and for other kinds goes by
// the conditions Ready, Stalled and Reconciling. A status that lags behind the spec is not ready,
// and neither is a custom resource with no status yet. One whose status has none of those
// conditions counts as ready, so judge such a kind yourself.
func (o Object) Readiness() error {
	lags := func(report Object) bool {
		return report["observedGeneration"] != nil && report.GetInt("observedGeneration") < o.GetInt("metadata", "generation")
	}
	kind, status := o.Kind(), o.GetObject("status")
	isWorkload := kind == Deployment || kind == StatefulSet || kind == DaemonSet
	switch {
	case o == nil:
		return Waiting("it does not exist")
	case o.IsTerminating():
		return Waiting("it is being deleted")
	case lags(status), lags(o.Condition("Ready")), isWorkload && status["observedGeneration"] == nil:
		return errUnobserved
	case kind == Deployment:
		return o.deploymentReadiness()
	case kind == StatefulSet:
		return o.statefulSetReadiness()
	case kind == DaemonSet:
		return rollout(o.count("desiredNumberScheduled"), o.count("updatedNumberScheduled"), o.count("numberAvailable"))
	case kind == Job:
		return o.jobReadiness()
	case kind == Pod:
		return o.podReadiness()
	case kind == PersistentVolumeClaim && status.GetString("phase") != "Bound":
		return Waiting("it is not bound yet")
	}
	return o.readinessByConditions()
}

func (o Object) deploymentReadiness() error {
	if progress := o.Condition("Progressing"); progress.GetString("reason") == "ProgressDeadlineExceeded" {
		return Stalled("%s", explanation(progress))
	}
	err := rollout(o.replicas(), o.count("updatedReplicas"), o.count("availableReplicas"))
	if err == nil && o.count("replicas") > o.replicas() {
		return Waiting("old Pods are still running")
	}
	return err
}

func (o Object) statefulSetReadiness() error {
	strategy := o.GetObject("spec", "updateStrategy")
	heldBack := strategy.GetInt("rollingUpdate", "partition")
	if strategy.GetString("type") == "OnDelete" {
		heldBack = o.replicas()
	}
	return rollout(o.replicas(), o.count("updatedReplicas")+heldBack, o.count("availableReplicas"))
}

func (o Object) jobReadiness() error {
	switch {
	case o.holds("Complete"):
		return nil
	case o.holds("Failed"):
		return Stalled("%s", explanation(o.Condition("Failed")))
	}
	return Waiting("it has not finished")
}

func (o Object) podReadiness() error {
	switch phase := o.GetString("status", "phase"); {
	case phase == "Succeeded":
		return nil
	case phase == "Failed":
		return Stalled("it has failed")
	case cmp.Or(o.GetString("spec", "restartPolicy"), "Always") != "Always":
		return Waiting("it has not finished")
	case o.holds("Ready"):
		return nil
	}
	return Waiting("it is not ready")
}

func (o Object) readinessByConditions() error {
	switch {
	case o.holds("Stalled"):
		return Stalled("%s", explanation(o.Condition("Stalled")))
	case o.Condition("Ready") != nil && !o.holds("Ready"):
		return Waiting("%s", explanation(o.Condition("Ready")))
	case o.holds("Reconciling"):
		return Waiting("%s", explanation(o.Condition("Reconciling")))
	case o.Get("status", "readyToUse") == false:
		return Waiting("it is not ready to use")
	case o.Kind().isCustom() && len(o.GetObject("status")) == 0:
		return errUnobserved
	}
	return nil
}

func (o Object) holds(condition string) bool {
	return o.Condition(condition).GetString("status") == "True"
}

func (o Object) count(field string) int64 { return o.GetInt("status", field) }

func (o Object) replicas() int64 {
	if o.Get("spec", "replicas") == nil {
		return 1
	}
	return o.GetInt("spec", "replicas")
}

func rollout(wanted, updated, available int64) error {
	switch {
	case available < wanted:
		return Waiting("%d of %d Pods are available", available, wanted)
	case updated < wanted:
		return Waiting("%d of %d Pods are up to date", updated, wanted)
	}
	return nil
}

func explanation(condition Object) string {
	return cmp.Or(condition.GetString("message"), condition.GetString("reason"), condition.GetString("type"))
}
