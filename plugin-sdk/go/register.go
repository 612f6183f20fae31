// Package peapod is for writing Kubernetes operators that Peapod runs as WebAssembly components.
//
// A plugin is a main package whose init calls [Register]. Its reconcile functions read and plan
// through a [Context], and package peapodtest runs them in an ordinary test.
package peapod

import (
	"fmt"

	_ "peapod.dev/sdk/internal/abi" // The component's exports.
	"peapod.dev/sdk/internal/codec"
	"peapod.dev/sdk/internal/contract"
)

// A Part of a plugin is a [Controller], or a kind that [Define] made.
type Part interface {
	// describe returns the part's entries in the manifest. Either may be nil.
	describe() (crd, controller Object, err error)
	// function is nil unless the part is the named controller.
	function(controller string, finalize bool) func(contract.Host) error
}

// Register makes the program a plugin. Call it once, from init: main never runs.
//
// Children belong to the name, so changing it abandons them.
func Register(name, version string, parts ...Part) {
	if contract.Registered != nil {
		panic("peapod.Register was called twice: pass every controller to one call")
	}
	contract.Registered = plugin{name, version, parts}
}

type plugin struct {
	name, version string
	parts         []Part
}

func (p plugin) Describe() (string, error) {
	crds, controllers, defined := []Object{}, []Object{}, map[string]bool{}
	for _, part := range p.parts {
		crd, controller, err := part.describe()
		if err != nil {
			return "", err
		}
		if defined[crd.Name()] {
			return "", fmt.Errorf("%s is defined twice: set Existing on all but one of its controllers", crd.Name())
		}
		if crd != nil {
			crds, defined[crd.Name()] = append(crds, crd), true
		}
		if controller != nil {
			controllers = append(controllers, controller)
		}
	}
	return codec.Encode(Object{"name": p.name, "version": p.version, "crds": crds, "controllers": controllers}), nil
}

func (p plugin) Call(host contract.Host, controller string, finalize bool) (contract.Outcome, string) {
	for _, part := range p.parts {
		if function := part.function(controller, finalize); function != nil {
			if err := function(host); err != nil {
				return outcomeOf(err), err.Error()
			}
			return contract.Done, ""
		}
	}
	panic("the plugin has no such function for the controller " + controller)
}
