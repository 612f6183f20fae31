package peapod_test

import (
	"encoding/json"
	"os"
	"testing"

	peapod "peapod.dev/sdk"
)

func TestEachSharedReadinessCaseGetsItsAnswer(t *testing.T) {
	text, err := os.ReadFile("../../tests/conformance/readiness.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name, State, Message string
		Object               peapod.Object
	}
	if err := json.Unmarshal(text, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, want := range cases {
		state, message := "ready", ""
		switch err := want.Object.Readiness(); {
		case peapod.IsWaiting(err):
			state, message = "pending", err.Error()
		case peapod.IsStalled(err):
			state, message = "failed", err.Error()
		case err != nil:
			t.Fatalf("%s: %v", want.Name, err)
		}
		if state != want.State || message != want.Message {
			t.Errorf("%s: got %s %q, want %s %q", want.Name, state, message, want.State, want.Message)
		}
	}
}
