package peapod_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	peapod "peapod.dev/sdk"
	"peapod.dev/sdk/internal/contract"
	"peapod.dev/sdk/peapodtest"
)

type shop struct {
	_      struct{}  `rule:"self.count < 5" message:"too many"`
	Image  string    `json:"image" minLength:"1" description:"With its tag."`
	Count  int32     `json:"count" default:"1"`
	Tiers  []string  `json:"tiers,omitempty" enum:"a,b" maxItems:"2"`
	Opened time.Time `json:"opened,omitzero"`
	Extra  any       `json:"extra,omitempty"`
	Hidden func()    `json:"-"`
}

type tree struct{ Branches []tree }

func crdOf[Spec any]() (peapod.Object, error) {
	contract.Registered = nil
	kind := peapod.Kind{APIVersion: "example.com/v1", Kind: "Pharmacy"}
	peapod.Register("test", "1.0.0", peapod.Define[Spec, peapod.NoStatus](kind, peapod.CRD{}))
	manifest, err := peapodtest.Manifest()
	if err != nil {
		return nil, err
	}
	return manifest.GetObjects("crds")[0], nil
}

func expectJSON(t *testing.T, got any, want string) {
	t.Helper()
	var wanted any
	if err := json.Unmarshal([]byte(want), &wanted); err != nil {
		t.Fatal(err)
	}
	if peapod.Hash(got) != peapod.Hash(wanted) {
		t.Errorf("got %v\nwant %v", got, wanted)
	}
}

func TestTypesYieldTheCRD(t *testing.T) {
	crd, err := crdOf[shop]()
	if err != nil || crd.Name() != "pharmacies.example.com" {
		t.Fatal(crd, err)
	}
	expectJSON(t, crd.GetObjects("spec", "versions")[0].Get("schema", "openAPIV3Schema", "properties", "spec"), `{
		"type": "object",
		"required": ["image"],
		"x-kubernetes-validations": [{"rule": "self.count < 5", "message": "too many"}],
		"properties": {
			"image": {"type": "string", "minLength": 1, "description": "With its tag."},
			"count": {"type": "integer", "format": "int32", "default": 1},
			"tiers": {"type": "array", "maxItems": 2, "items": {"type": "string", "enum": ["a", "b"]}},
			"opened": {"type": "string", "format": "date-time"},
			"extra": {"x-kubernetes-preserve-unknown-fields": true}
		}
	}`)
}

func TestATypeThatNoCRDCanHoldIsExplained(t *testing.T) {
	for cause, build := range map[string]func() (peapod.Object, error){
		"contains itself":  crdOf[tree],
		"has no JSON form": crdOf[struct{ Done chan bool }],
		"must be strings":  crdOf[struct{ Ports map[int]string }],
		"must be a struct": crdOf[[]string],
	} {
		if _, err := build(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}
