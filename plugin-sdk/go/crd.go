package peapod

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"peapod.dev/sdk/internal/contract"
	"peapod.dev/sdk/internal/schema"
)

// CRD is what a CustomResourceDefinition holds besides its schema, which comes from Go types.
//
// A field is required unless it has omitempty, omitzero or a default. These tags say more:
//
//	description        text for kubectl explain
//	default            the text itself for a string, and otherwise JSON
//	enum               the values, separated by commas
//	minimum, maximum, minLength, maxLength, pattern, format,
//	minItems, maxItems, minProperties, maxProperties
//	rule, message      a CEL rule, and what its failure says
//
// On a slice or a map, a tag that suits only the elements applies to them. On a field named _,
// tags apply to the struct itself.
type CRD struct {
	// Plural is for a kind whose plural the rules of English spelling get wrong.
	Plural        string
	ShortNames    []string
	ClusterScoped bool
	// Columns are for kubectl get. The host adds Ready, Status and Age.
	Columns []Column
}

// A Column shows the field at a path, such as ".status.url".
type Column struct{ Name, Path string }

// NoStatus is the status of a controller that sets none of its own.
type NoStatus struct {
	_ struct{} `description:"What the operator reports."`
}

// Define makes a kind that has no controller, such as one that controllers only read.
func Define[Spec, Status any](kind Kind, crd CRD) Part {
	return definition{crd, kind, reflect.TypeFor[Spec](), reflect.TypeFor[Status]()}
}

type definition struct {
	CRD
	kind         Kind
	spec, status reflect.Type
}

func (definition) function(string, bool) func(contract.Host) error { return nil }

func (d definition) describe() (crd, _ Object, err error) {
	if !d.kind.isCustom() {
		return nil, nil, fmt.Errorf(
			"cannot define %s in %q: give it a group such as example.com/v1 or, for a built-in kind, set Existing",
			d.kind.Kind, d.kind.APIVersion)
	}
	root, err := d.schema()
	if err != nil {
		return nil, nil, err
	}
	group, versionName, _ := strings.Cut(d.kind.APIVersion, "/")
	version := Object{
		"name":         versionName,
		"served":       true,
		"storage":      true,
		"subresources": Object{"status": Object{}},
		"schema":       Object{"openAPIV3Schema": root},
	}
	var columns []Object
	for _, column := range d.Columns {
		columns = append(columns, Object{"name": column.Name, "jsonPath": column.Path, "type": columnType(root, column.Path)})
	}
	setList(version, "additionalPrinterColumns", columns)

	plural := cmp.Or(d.Plural, pluralOf(d.kind.Kind))
	names := Object{"kind": d.kind.Kind, "plural": plural}
	setList(names, "shortNames", d.ShortNames)
	scope := "Namespaced"
	if d.ClusterScoped {
		scope = "Cluster"
	}
	return Object{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   Object{"name": plural + "." + group},
		"spec":       Object{"group": group, "scope": scope, "names": names, "versions": []Object{version}},
	}, nil, nil
}

func (d definition) schema() (Object, error) {
	spec, err := schema.OfSpec(d.spec)
	if err != nil {
		return nil, err
	}
	status, err := schema.OfStatus(d.status)
	if err != nil {
		return nil, err
	}
	root := Object{"type": "object", "properties": Object{"spec": spec, "status": status}}
	if description, ok := spec["description"]; ok {
		root["description"] = description
	}
	if spec["required"] == nil && spec["minProperties"] == nil && spec["x-kubernetes-validations"] == nil {
		// Otherwise an object with no spec would get none of the defaults within it.
		spec["default"] = Object{}
	} else {
		root["required"] = []string{"spec"}
	}
	return root, nil
}

func columnType(node Object, path string) string {
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "."), ".") {
		node = node.GetObject("properties", name)
	}
	switch name := node.GetString("type"); {
	case node.GetString("format") == "date-time":
		return "date"
	case name == "integer" || name == "number" || name == "boolean":
		return name
	}
	return "string"
}

func pluralOf(kind string) string {
	word := strings.ToLower(kind)
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	}
	switch {
	case endsIn("y") && !endsIn("ay", "ey", "iy", "oy", "uy"):
		return strings.TrimSuffix(word, "y") + "ies"
	case endsIn("s", "x", "z", "ch", "sh"):
		return word + "es"
	}
	return word + "s"
}
