package main

import (
	"errors"

	peapod "peapod.dev/sdk"
)

type Route struct {
	Hosts    []string `json:"hosts" minItems:"1"`
	Port     int32    `json:"port" default:"80" minimum:"1" maximum:"65535"`
	TLS      *bool    `json:"tls,omitempty"`
	Replicas *int32   `json:"replicas,omitempty" minimum:"0" maximum:"100"`
}

type RouteStatus struct {
	URLs     []string `json:"urls,omitempty"`
	Replicas *int32   `json:"replicas,omitempty"`
}

type RouteV1 struct {
	Host   string `json:"host"`
	Port   int32  `json:"port" default:"80" minimum:"1" maximum:"65535"`
	Legacy string `json:"legacy,omitempty"`
}

type RouteStatusV1 struct {
	URL *string `json:"url,omitempty"`
}

var route = peapod.Kind{APIVersion: "conformance.peapod.dev/v2", Kind: "Route"}

var routes = peapod.Controller[Route, RouteStatus]{
	For: route,
	CRD: peapod.CRD{
		Categories:       []string{"conformance"},
		SelectableFields: []string{".spec.port"},
		Scale:            peapod.Scale{SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas"},
		Versions: []peapod.Version{{
			Name:               "v1",
			Spec:               peapod.Convert(specToHub, specFromHub),
			Status:             peapod.Convert(statusToHub, statusFromHub),
			DeprecationWarning: "use v2",
			Lossy:              []string{"spec.legacy"},
		}},
		Patch: func(crd peapod.Object) { crd.Set("true", "metadata", "labels", "patched") },
	},
	Reconcile: publish,
}

func (r Route) isEncrypted() bool { return r.TLS != nil && *r.TLS }

func publish(cx *peapod.Context[Route, RouteStatus]) error {
	scheme := "http://"
	if cx.Spec.isEncrypted() {
		scheme = "https://"
	}
	var status RouteStatus
	for _, host := range cx.Spec.Hosts {
		status.URLs = append(status.URLs, scheme+host)
	}
	cx.SetStatus(status)
	return nil
}

func specToHub(old RouteV1) (Route, error) {
	if old.Host == "broken.test" {
		return Route{}, errors.New("the host is broken")
	}
	return Route{Hosts: []string{old.Host}, Port: old.Port}, nil
}

func specFromHub(hub Route) (RouteV1, error) {
	old := RouteV1{Port: hub.Port}
	if len(hub.Hosts) > 0 {
		old.Host = hub.Hosts[0]
	}
	return old, nil
}

func statusToHub(old RouteStatusV1) (hub RouteStatus, _ error) {
	if old.URL != nil {
		hub.URLs = []string{*old.URL}
	}
	return hub, nil
}

func statusFromHub(hub RouteStatus) (old RouteStatusV1, _ error) {
	if len(hub.URLs) > 0 {
		old.URL = &hub.URLs[0]
	}
	return old, nil
}
