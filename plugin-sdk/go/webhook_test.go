package peapod_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	peapod "peapod.dev/sdk"
	"peapod.dev/sdk/peapodtest"
)

type (
	container struct {
		Name  string `json:"name,omitempty"`
		Image string `json:"image"`
	}
	workload struct {
		Containers []container `json:"containers"`
		Paused     bool        `json:"paused"`
		Note       string      `json:"note,omitempty"`
		Limits     struct {
			CPU    string `json:"cpu"`
			Memory string `json:"memory" default:"1Gi"`
		} `json:"limits"`
	}
	admission = peapod.Admission[workload]
)

func pass(*admission) error { return nil }

func TestAWebhookNeedsNoController(t *testing.T) {
	manifest := mustDescribe(t, peapod.Webhook[workload]{For: peapod.Pod, Validate: pass}, peapod.Webhook[workload]{
		Name: "strict", For: peapod.Pod, Mutate: pass, WhenLabelled: withApp("a"), Reads: []peapod.Kind{peapod.Secret.InAnyNamespace()},
		Operations: []peapod.Operation{peapod.Create}, FailurePolicy: peapod.Fail,
	})
	expectJSON(t, manifest, `{"name": "test", "version": "1.0.0", "crds": [], "controllers": [], "webhooks": [
		{"name": "pod", "for": {"apiVersion": "v1", "kind": "Pod"}, "validate": true, "mutate": false},
		{
			"name": "strict", "for": {"apiVersion": "v1", "kind": "Pod", "labels": "app in (a)"}, "validate": false, "mutate": true,
			"operations": ["CREATE"], "failurePolicy": "Fail", "reads": [{"apiVersion": "v1", "kind": "Secret", "anyNamespace": true}]
		}
	]}`)
}

func TestAWebhookWithNoFunctionIsExplained(t *testing.T) {
	_, err := manifestOf(peapod.Webhook[workload]{For: peapod.Pod})
	if err == nil || !strings.Contains(err.Error(), `webhook "pod": it needs Validate or Mutate`) {
		t.Error(err)
	}
}

func TestValidateSeesTheRequestAndCollectsItsFindings(t *testing.T) {
	given := peapodtest.Given{
		Spec: workload{Note: "new"}, OldSpec: workload{Note: "old"}, User: peapod.User{Username: "ada"}, DryRun: true,
		Objects: []peapod.Object{pod("near", "default", "a")},
	}
	admitted := peapodtest.Validate(given, func(a *admission) error {
		a.Refuse("spec.note", a.OldSpec.Note+" to "+a.Spec.Note)
		a.Warn(string(a.Operation) + " by " + a.User.Username + " beside " + a.Get(peapod.Pod, "near").Name())
		a.SetLabel("only", "mutate may")
		if a.DryRun {
			return errors.New("it is dry")
		}
		return nil
	})
	expectJSON(t, admitted.Errors, `[{"Field": "spec.note", "Message": "old to new"}, {"Field": "", "Message": "it is dry"}]`)
	expectJSON(t, admitted.Warnings, `["UPDATE by ada beside near"]`)
	expectJSON(t, admitted.Object.Get("metadata", "labels"), `null`)
}

func TestAMisfitSkipsMutateAndIsRefusedByValidate(t *testing.T) {
	given := peapodtest.Given{Spec: peapod.Object{"paused": "yes"}}
	unreachable := func(*admission) error { panic("it ran") }
	if mutated := peapodtest.Mutate(given, unreachable); mutated.Errors != nil || mutated.Object.GetString("spec", "paused") != "yes" {
		t.Errorf("%+v", mutated)
	}
	if refusals := peapodtest.Validate(given, unreachable).Errors; len(refusals) != 1 || !strings.Contains(refusals[0].Message, "paused") {
		t.Error(refusals)
	}
}

func TestAnOldMisfitDoesNotBlockItsRepair(t *testing.T) {
	given := peapodtest.Given{Spec: workload{}, OldSpec: peapod.Object{"paused": "yes"}}
	admitted := peapodtest.Validate(given, func(a *admission) error {
		if a.OldSpec == nil {
			a.Warn(a.OldObject.GetString("spec", "paused"))
		}
		return nil
	})
	if admitted.Errors != nil || !slices.Equal(admitted.Warnings, []string{"yes"}) {
		t.Errorf("%+v", admitted)
	}
}

func TestMutateWritesOnlyWhatItChanged(t *testing.T) {
	const a, b = `{"name": "a", "image": "1", "unknown": "of a"}`, `{"name": "b", "unknown": "of b"}`
	const both = `{"containers": [` + a + `, ` + b + `]}`
	for name, c := range map[string]struct {
		spec string
		edit func(*workload)
		want string
	}{
		"nothing":        {`{"unknown": 1, "note": ""}`, func(*workload) {}, `{"unknown": 1, "note": ""}`},
		"a field":        {`{"unknown": 1}`, func(w *workload) { w.Paused = true }, `{"unknown": 1, "paused": true}`},
		"an inner field": {`null`, func(w *workload) { w.Limits.CPU = "1" }, `{"limits": {"cpu": "1"}}`},
		"a removal":      {`{"unknown": 1, "note": "a"}`, func(w *workload) { w.Note = "" }, `{"unknown": 1}`},
		"the order":      {both, func(w *workload) { slices.Reverse(w.Containers) }, `{"containers": [` + b + `, ` + a + `]}`},
		"a name": {
			both, func(w *workload) { w.Containers[1].Name = "c" },
			`{"containers": [` + a + `, {"name": "c", "unknown": "of b"}]}`,
		},
		"the whole list": {
			both, func(w *workload) { w.Containers = []container{{"c", "3"}} },
			`{"containers": [{"name": "c", "image": "3"}]}`,
		},
		"an item that moves": {
			both, func(w *workload) { w.Containers = w.Containers[1:]; w.Containers[0].Image = "2" },
			`{"containers": [{"name": "b", "image": "2", "unknown": "of b"}]}`,
		},
		"an item with no name": {
			`{"containers": [{"image": "1", "unknown": 1}, {"image": "2", "unknown": 2}]}`, func(w *workload) { w.Containers[1].Image = "3" },
			`{"containers": [{"image": "1", "unknown": 1}, {"image": "3", "unknown": 2}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			admitted := peapodtest.Mutate(peapodtest.Given{Spec: json.RawMessage(c.spec)}, func(a *admission) error {
				c.edit(&a.Spec)
				return nil
			})
			expectJSON(t, admitted.Object["spec"], c.want)
		})
	}
}

func TestMutateEditsAKindThatHasNoSpec(t *testing.T) {
	given := peapodtest.Given{Subject: peapod.Object{"spec": nil, "data": peapod.Object{"a": "1"}}}
	admitted := peapodtest.Mutate(given, func(a *peapod.Admission[peapod.Object]) error {
		a.Object.Set("2", "data", "b")
		a.SetLabel("l", "3")
		a.SetAnnotation("n", "4")
		return nil
	})
	expectJSON(t, admitted.Object, `{
		"metadata": {"name": "test", "namespace": "default", "generation": 1, "labels": {"l": "3"}, "annotations": {"n": "4"}},
		"data": {"a": "1", "b": "2"}
	}`)
}
