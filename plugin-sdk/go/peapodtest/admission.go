package peapodtest

import (
	"cmp"

	peapod "peapod.dev/sdk"
	"peapod.dev/sdk/internal/codec"
	"peapod.dev/sdk/internal/contract"
)

// Admitted is what a webhook's function answered. The write passes if there are no Errors.
type Admitted struct {
	Errors   []FieldError
	Warnings []string
	// Object is the subject as the function left it.
	Object peapod.Object
	Log    []Line
}

// A FieldError is one reason for a refusal.
type FieldError struct{ Field, Message string }

// Validate runs a webhook's Validate on a write of the given subject.
func Validate[Spec any](given Given, function func(*peapod.Admission[Spec]) error) Admitted {
	return admit(given, peapod.Webhook[Spec]{Validate: function}, false)
}

// Mutate runs a webhook's Mutate on a write of the given subject.
func Mutate[Spec any](given Given, function func(*peapod.Admission[Spec]) error) Admitted {
	return admit(given, peapod.Webhook[Spec]{Mutate: function}, true)
}

func admit(given Given, webhook peapod.Part, mutate bool) Admitted {
	host := newRecorder(given)
	var old peapod.Object
	operation := cmp.Or(given.Operation, peapod.Create)
	if given.OldSpec != nil || given.OldSubject != nil {
		old, operation = subject(given.OldSpec, given.OldSubject), cmp.Or(given.Operation, peapod.Update)
	} else if operation != peapod.Create {
		old = host.given.Subject
	}
	request := peapod.Object{"operation": operation, "oldObject": old, "user": given.User, "dryRun": given.DryRun}
	answer := contract.Admit(webhook, host, codec.Encode(request), mutate)

	admitted := Admitted{Warnings: answer.Warnings, Object: answer.Object, Log: host.planned.Log}
	if admitted.Object == nil {
		admitted.Object = host.given.Subject
	}
	for _, refusal := range answer.Errors {
		admitted.Errors = append(admitted.Errors, FieldError(refusal))
	}
	return admitted
}
