package peapod

import (
	"cmp"
	"fmt"
	"slices"

	"peapod.dev/sdk/internal/codec"
)

// revisionKey is the annotation on a child that holds the hash of the plan it was made from.
const revisionKey = "sdk.peapod.dev/revision"

var errUnobserved = Waiting("its controller has not caught up yet")

var (
	apiService            = Kind{APIVersion: "apiregistration.k8s.io/v1", Kind: "APIService"}
	customDefinition      = Kind{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}
	replicaSet            = Kind{APIVersion: "apps/v1", Kind: "ReplicaSet"}
	replicationController = Kind{APIVersion: "v1", Kind: "ReplicationController"}
)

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
// It knows Deployments, StatefulSets, DaemonSets, ReplicaSets, ReplicationControllers, Jobs, Pods,
// claims, CRDs and APIServices, and for other kinds goes by the condition Ready. Stalled and
// Reconciling count on any kind. A status that lags behind the spec is not ready, and neither is a
// custom resource with no status yet. One whose status has none of those conditions counts as ready, so
// judge such a kind yourself.
func (o Object) Readiness() error {
	switch verdict := o.readinessByKind(); {
	case o == nil:
		return Waiting("it does not exist")
	case o.IsTerminating():
		return Waiting("it is being deleted")
	case o.lags(o.GetObject("status")), o.lags(o.Condition("Ready")):
		return errUnobserved
	case o.holds("Stalled") && !IsStalled(verdict):
		return Stalled("%s", explanation(o.Condition("Stalled")))
	case verdict != nil:
		return verdict
	case o.holds("Reconciling"):
		return Waiting("%s", explanation(o.Condition("Reconciling")))
	case o.Get("status", "readyToUse") == false:
		return Waiting("it is not ready to use")
	case o.Kind().isCustom() && len(o.GetObject("status")) == 0:
		return errUnobserved
	}
	return nil
}

func (o Object) lags(report Object) bool {
	switch report["observedGeneration"].(type) {
	case nil, string: // Some controllers keep a hash there.
		return false
	}
	return report.GetInt("observedGeneration") < o.GetInt("metadata", "generation")
}

func (o Object) readinessByKind() error {
	kind, status := o.Kind(), o.GetObject("status")
	isWorkload := kind == Deployment || kind == StatefulSet || kind == DaemonSet
	switch {
	case isWorkload && status["observedGeneration"] == nil:
		return errUnobserved
	case kind == Deployment:
		return o.deploymentReadiness()
	case kind == StatefulSet:
		return o.statefulSetReadiness()
	case kind == DaemonSet:
		return rollout(o.count("desiredNumberScheduled"), o.count("updatedNumberScheduled"), o.count("numberAvailable"))
	case kind == replicaSet, kind == replicationController:
		return o.replicaSetReadiness()
	case kind == Job:
		return o.jobReadiness()
	case kind == Pod:
		return o.podReadiness()
	case kind == PersistentVolumeClaim && status.GetString("phase") != "Bound":
		return Waiting("it is not bound yet")
	case kind == customDefinition:
		return o.definitionReadiness()
	case kind == apiService && o.Condition("Available") == nil:
		return errUnobserved
	case kind == apiService:
		return o.readinessByCondition("Available")
	}
	return o.readinessByCondition("Ready")
}

func (o Object) deploymentReadiness() error {
	if progress := o.Condition("Progressing"); progress.GetString("reason") == "ProgressDeadlineExceeded" {
		return Stalled("%s", explanation(progress))
	}
	return o.scaled(o.count("updatedReplicas"))
}

func (o Object) statefulSetReadiness() error {
	strategy := o.GetObject("spec", "updateStrategy")
	if strategy.GetString("type") == "OnDelete" {
		return rollout(o.replicas(), o.replicas(), o.count("availableReplicas"))
	}
	err := o.scaled(o.count("updatedReplicas") + strategy.GetInt("rollingUpdate", "partition"))
	// A partition may keep the old revision current for good.
	if err != nil || strategy.Get("rollingUpdate", "partition") != nil {
		return err
	}
	current, update := o.GetString("status", "currentRevision"), o.GetString("status", "updateRevision")
	if current != "" && update != "" && current != update {
		return Waiting("its new revision is not current yet")
	}
	return nil
}

func (o Object) replicaSetReadiness() error {
	if o.holds("ReplicaFailure") {
		return Waiting("%s", explanation(o.Condition("ReplicaFailure")))
	}
	// It never replaces a Pod, so none is out of date.
	return o.scaled(o.replicas())
}

func (o Object) scaled(updated int64) error {
	err := rollout(o.replicas(), updated, o.count("availableReplicas"))
	if err == nil && o.count("replicas") > o.replicas() {
		return Waiting("old Pods are still running")
	}
	return err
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
	containers := o.GetObjects("status", "containerStatuses")
	crashing := slices.IndexFunc(containers, func(container Object) bool {
		return container.GetString("state", "waiting", "reason") == "CrashLoopBackOff"
	})
	switch phase := o.GetString("status", "phase"); {
	case phase == "Succeeded":
		return nil
	case phase == "Failed":
		return Stalled("it has failed")
	case phase == "Running" && crashing >= 0 && !o.holds("Ready"):
		return Stalled("container %s keeps crashing", containers[crashing].GetString("name"))
	case cmp.Or(o.GetString("spec", "restartPolicy"), "Always") != "Always":
		return Waiting("it has not finished")
	case o.holds("Ready"):
		return nil
	}
	return Waiting("it is not ready")
}

func (o Object) definitionReadiness() error {
	for _, condition := range []Object{o.Condition("NamesAccepted"), o.Condition("Established")} {
		if condition.GetString("status") == "False" && condition.GetString("reason") != "Installing" {
			return Stalled("%s", explanation(condition))
		}
	}
	if !o.holds("Established") {
		return Waiting("it is not established yet")
	}
	return nil
}

func (o Object) readinessByCondition(name string) error {
	if condition := o.Condition(name); condition != nil && !o.holds(name) {
		return Waiting("%s", explanation(condition))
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
