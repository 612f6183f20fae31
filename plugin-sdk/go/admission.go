package peapod

import (
	"reflect"
	"time"

	"peapod.dev/sdk/internal/codec"
	"peapod.dev/sdk/internal/contract"
)

// An Admission is one write that a [Webhook] is asked about. It can read, and it cannot plan.
type Admission[Spec any] struct {
	// Name and Namespace are the object's. One that has only a generateName has no name yet.
	Name, Namespace string
	// Spec is the object's spec. Mutate may edit it, and only what it changes is written.
	Spec Spec
	// Object is the whole object as it would be stored, or for a deletion as it is. Mutate may edit it,
	// but of the metadata only labels and annotations. Where Spec was edited too, that wins.
	Object Object

	// OldSpec is nil for a creation. It is nil too if it does not fit its type, so that an update can repair it.
	OldSpec *Spec
	// OldObject is nil for a creation.
	OldObject Object

	Operation Operation
	User      User
	DryRun    bool

	reader Context[Spec, NoStatus]
	answer contract.Answer
}

// A User is who made a request.
type User struct {
	Username string              `json:"username"`
	UID      string              `json:"uid"`
	Groups   []string            `json:"groups"`
	Extra    map[string][]string `json:"extra"`
}

func (a *Admission[Spec]) bind(host contract.Host, text string) error {
	var request struct {
		Operation Operation
		OldObject Object
		User      User
		DryRun    bool
	}
	if err := codec.Decode(text, &request); err != nil {
		panic("the host's request cannot be read: " + err.Error())
	}
	a.Operation, a.OldObject, a.User, a.DryRun = request.Operation, request.OldObject, request.User, request.DryRun
	if old := new(Spec); a.OldObject != nil && decode(a.OldObject["spec"], old, "spec") == nil {
		a.OldSpec = old
	}
	err := a.reader.bind(host)
	a.Name, a.Namespace, a.Spec, a.Object = a.reader.Name, a.reader.Namespace, a.reader.Spec, a.reader.Subject
	return err
}

func (a *Admission[Spec]) run(function func(*Admission[Spec]) error) {
	if err := function(a); err != nil {
		a.Refuse("", err.Error())
	}
}

func (a *Admission[Spec]) mutate(function func(*Admission[Spec]) error) {
	given, before := codec.Plain(a.Object), codec.Plain(a.Spec)
	a.run(function)
	object := asObject(codec.Plain(a.Object))
	if after := codec.Plain(a.Spec); !reflect.DeepEqual(before, after) {
		object["spec"] = codec.Replay(object["spec"], before, after)
	}
	if !reflect.DeepEqual(asObject(given), object) {
		a.answer.Object = object
	}
}

// Refuse refuses the write, and goes on, so that the user sees every fault at once. The field is a
// path such as "spec.hosts[0]", or "" for the whole object.
func (a *Admission[Spec]) Refuse(field, message string) {
	a.answer.Errors = append(a.answer.Errors, contract.FieldError{Field: field, Message: message})
}

// Warn shows the user a warning, and lets the write pass.
func (a *Admission[Spec]) Warn(message string) {
	a.answer.Warnings = append(a.answer.Warnings, message)
}

// SetLabel, in Mutate, sets a label of the object.
func (a *Admission[Spec]) SetLabel(key, value string) { a.Object.Set(value, "metadata", "labels", key) }

// SetAnnotation, in Mutate, sets an annotation of the object.
func (a *Admission[Spec]) SetAnnotation(key, value string) {
	a.Object.Set(value, "metadata", "annotations", key)
}

// Get is as [Context.Get].
func (a *Admission[Spec]) Get(kind Kind, name string) Object { return a.reader.Get(kind, name) }

// GetIn is as [Context.GetIn].
func (a *Admission[Spec]) GetIn(namespace string, kind Kind, name string) Object {
	return a.reader.GetIn(namespace, kind, name)
}

// Select is as [Context.Select].
func (a *Admission[Spec]) Select(kind Kind, selector Selector) ([]Object, error) {
	return a.reader.Select(kind, selector)
}

// SelectIn is as [Context.SelectIn].
func (a *Admission[Spec]) SelectIn(namespace string, kind Kind, selector Selector) ([]Object, error) {
	return a.reader.SelectIn(namespace, kind, selector)
}

// Served is as [Context.Served].
func (a *Admission[Spec]) Served(kind Kind) bool { return a.reader.Served(kind) }

// Settings is as [Context.Settings].
func (a *Admission[Spec]) Settings(target any) error { return a.reader.Settings(target) }

// Now is as [Context.Now].
func (a *Admission[Spec]) Now() time.Time { return a.reader.Now() }

// Log is as [Context.Log].
func (a *Admission[Spec]) Log(level Level, message string) { a.reader.Log(level, message) }
