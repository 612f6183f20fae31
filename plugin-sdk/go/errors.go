package peapod

import (
	"errors"
	"fmt"

	"peapod.dev/sdk/internal/contract"
)

// Waiting returns an error that ends the reconcile until something that it read changes.
// It formats as [fmt.Errorf] does, and keeps its meaning when wrapped with %w.
//
// An error that is neither Waiting nor [Stalled] is tried again with backoff.
func Waiting(format string, args ...any) error {
	return &stop{contract.Waiting, fmt.Errorf(format, args...)}
}

// Stalled returns an error that only an edit can cure, so it is not tried again.
// It formats as [fmt.Errorf] does, and keeps its meaning when wrapped with %w.
func Stalled(format string, args ...any) error {
	return &stop{contract.Stalled, fmt.Errorf(format, args...)}
}

// IsWaiting reports whether returning err would make the subject wait.
// Where [Waiting] and [Stalled] wrap one another, the outermost counts.
func IsWaiting(err error) bool { return outcomeOf(err) == contract.Waiting }

// IsStalled reports whether returning err would stall the subject.
func IsStalled(err error) bool { return outcomeOf(err) == contract.Stalled }

type stop struct {
	outcome contract.Outcome
	error
}

func (s *stop) Unwrap() error { return s.error }

func outcomeOf(err error) contract.Outcome {
	var chosen *stop
	switch {
	case err == nil:
		return contract.Done
	case errors.As(err, &chosen):
		return chosen.outcome
	case errors.Is(err, ErrDenied):
		return contract.Stalled
	}
	return contract.Retry
}
