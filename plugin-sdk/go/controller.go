package peapod

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"peapod.dev/sdk/internal/contract"
)

// A Controller reconciles every object of one kind. The host refuses whatever it has not declared.
//
// The kind's CRD comes from the types Spec and Status, unless Existing or Definition is set.
type Controller[Spec, Status any] struct {
	// For is the kind of the subjects.
	For Kind
	// Name is by default the kind in lower case. Children belong to it, so do not change it later.
	Name string

	// CRD adds names, a scope, columns and other versions to the CRD that the types yield.
	CRD CRD
	// Definition is a whole CustomResourceDefinition, to be used as it is. CRD may then hold only
	// Versions, and they only their names, their conversions and Lossy.
	Definition Object
	// Existing says that something else defines the kind.
	Existing bool

	// WhenLabelled makes subjects of only the objects that match. One that stops matching is released.
	WhenLabelled Selector
	// WhenAnnotated makes subjects of only the objects that have all these annotations.
	WhenAnnotated []string

	// Owns lists the kinds of its children. A kind in any of the four lists may be read.
	Owns []Kind
	// Reads lists the kinds that it only reads.
	Reads []Kind
	// Amends lists the kinds on which it sets fields, although they are not its children.
	Amends []Kind
	// Removes lists the kinds that it deletes, although they are not its children.
	Removes []Kind

	// States maps each state that [Context.Enter] is given to those that may follow it.
	States map[string][]string

	// Reconcile says what should exist for one subject. After nil, the children that it left out are
	// deleted. After an error they stay, and what it planned is still applied: see [Waiting] and [Stalled].
	Reconcile func(*Context[Spec, Status]) error
	// Finalize, if set, runs in place of Reconcile once the subject is being deleted or is released.
	// The subject is held until it returns nil.
	Finalize func(*Context[Spec, Status]) error
}

func (c Controller[Spec, Status]) name() string {
	return cmp.Or(c.Name, strings.ToLower(c.For.Kind))
}

func (c Controller[Spec, Status]) function(controller string, finalize bool) func(contract.Host) error {
	function := c.Reconcile
	if finalize {
		function = c.Finalize
	}
	if controller != c.name() || function == nil {
		return nil
	}
	return func(host contract.Host) error {
		var cx Context[Spec, Status]
		if err := cx.bind(host); err != nil {
			return err
		}
		return function(&cx)
	}
}

func (c Controller[Spec, Status]) describe() (described entries, err error) {
	controller, err := c.entry()
	if err == nil {
		described, err = c.describeKind()
	}
	if err != nil {
		return entries{}, fmt.Errorf("controller %q: %w", c.name(), err)
	}
	described.controller = controller
	return described, nil
}

func (c Controller[Spec, Status]) defined() definition {
	return definition{c.CRD, c.For, reflect.TypeFor[Spec](), reflect.TypeFor[Status]()}
}

func (c Controller[Spec, Status]) describeKind() (entries, error) {
	given, rest := c.Definition != nil, c.CRD
	if given {
		rest.Versions = nil
	}
	switch {
	case !c.Existing && !given:
		return c.defined().describe()
	case c.Existing && given, !reflect.ValueOf(rest).IsZero():
		return entries{}, errors.New("set only one of CRD, Definition and Existing")
	case slices.ContainsFunc(c.CRD.Versions, Version.shapesCRD):
		return entries{}, errors.New("beside a Definition, a version takes only Name, Spec, Status and Lossy: say the rest in the Definition")
	}
	hub, err := c.defined().hub()
	return entries{crd: c.Definition, hub: hub}, err
}

func (c Controller[Spec, Status]) entry() (Object, error) {
	if c.For.APIVersion == "" || c.For.Kind == "" || c.Reconcile == nil {
		return nil, errors.New("it needs Reconcile, and For with an APIVersion and a Kind")
	}
	labels, err := c.WhenLabelled.text()
	if err != nil {
		return nil, err
	}
	subjects := c.For.entry()
	if labels != "" {
		subjects["labels"] = labels
	}
	setList(subjects, "annotations", c.WhenAnnotated)

	entry := Object{"name": c.name(), "for": subjects, "finalizer": c.Finalize != nil}
	for list, kinds := range map[string][]Kind{"owns": c.Owns, "reads": c.Reads, "amends": c.Amends, "removes": c.Removes} {
		setList(entry, list, grants(kinds))
	}
	if len(c.States) > 0 {
		states := Object{}
		for state, successors := range c.States {
			states[state] = append([]string{}, successors...)
		}
		entry["states"] = states
	}
	return entry, nil
}

// setList leaves out an empty list. The server would drop it, and the host then take a CRD for changed.
func setList[T any](object Object, key string, items []T) {
	if len(items) > 0 {
		object[key] = items
	}
}
