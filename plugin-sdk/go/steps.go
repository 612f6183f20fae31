package peapod

import "peapod.dev/sdk/internal/contract"

// Enter says that the subject is in one of the controller's States. The last call wins, and with
// none the state stays.
//
// Work the state out from what exists, not from the state before: a call may skip any number of states.
func (cx *Context[Spec, Status]) Enter(state string) { cx.host.Enter(state) }

// State returns the state that an earlier call entered, on a kind of the plugin's own, or "".
func (cx *Context[Spec, Status]) State() string { return cx.Subject.GetString("status", "phase") }

// A Step is one part of a reconcile, made by [Context.Step].
type Step struct {
	condition string
	run       func() error
}

// Step pairs a function with the name of its condition, for [Context.Steps].
func (cx *Context[Spec, Status]) Step(condition string, run func(*Context[Spec, Status]) error) Step {
	return Step{condition, func() error { return run(cx) }}
}

// Steps runs steps in order, each with a condition of its own.
//
// The first error stops the rest. Their conditions become Unknown and, as long as the error is
// passed on, their children stay as they are.
func (cx *Context[Spec, Status]) Steps(steps ...Step) error {
	for i, step := range steps {
		if err := step.run(); err != nil {
			cx.SetCondition(step.condition, false, reasonOf(err), err.Error())
			for _, later := range steps[i+1:] {
				cx.SetConditionUnknown(later.condition, "Blocked", step.condition+" comes first")
			}
			return err
		}
		cx.SetCondition(step.condition, true, "Done", "")
	}
	return nil
}

// ReadyIf shows an error in the subject's conditions without ending the plan, so that returning nil
// still prunes. It is for a plan that is whole while the subject is not ready, and schedules no retry.
func (cx *Context[Spec, Status]) ReadyIf(err error) {
	if err == nil {
		return
	}
	abnormal := "Reconciling"
	if IsStalled(err) {
		abnormal = "Stalled"
	}
	cx.SetCondition("Ready", false, reasonOf(err), err.Error())
	cx.SetCondition(abnormal, true, reasonOf(err), err.Error())
}

func reasonOf(err error) string {
	switch outcomeOf(err) {
	case contract.Waiting:
		return "Waiting"
	case contract.Stalled:
		return "Stalled"
	}
	return "Retrying"
}
