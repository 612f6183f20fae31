package main

import (
	"fmt"

	peapod "peapod.dev/sdk"
)

var routeWebhook = peapod.Webhook[Route]{
	For:      route,
	Reads:    []peapod.Kind{peapod.ConfigMap},
	Mutate:   mutateRoute,
	Validate: validateRoute,
}

var configWebhook = peapod.Webhook[peapod.Object]{
	Name:          "config",
	For:           peapod.ConfigMap,
	WhenLabelled:  peapod.Selector{}.With("checked", "true"),
	Operations:    []peapod.Operation{peapod.Create, peapod.Update, peapod.Delete},
	FailurePolicy: peapod.Fail,
	Mutate:        mutateConfig,
	Validate:      validateConfig,
}

func mutateRoute(a *peapod.Admission[Route]) error {
	if a.Operation == peapod.Create {
		a.SetLabel("created-by", a.User.Username)
	}
	if a.Spec.TLS == nil && a.Spec.Port == 443 {
		encrypted := true
		a.Spec.TLS = &encrypted
	}
	return nil
}

func validateRoute(a *peapod.Admission[Route]) error {
	for i, host := range a.Spec.Hosts {
		if a.Get(peapod.ConfigMap, "reserved-"+host) != nil {
			a.Refuse(fmt.Sprintf("spec.hosts[%d]", i), host+" is reserved")
		}
	}
	if a.OldSpec != nil && a.OldSpec.Port != a.Spec.Port {
		a.Refuse("spec.port", fmt.Sprintf("it cannot change from %d", a.OldSpec.Port))
	}
	if !a.Spec.isEncrypted() {
		a.Warn("traffic is not encrypted")
	}
	return nil
}

func mutateConfig(a *peapod.Admission[peapod.Object]) error {
	a.Object.Set("yes", "data", "seen")
	return nil
}

func validateConfig(a *peapod.Admission[peapod.Object]) error {
	if a.Operation == peapod.Delete {
		a.Refuse("", a.User.Username+" may not delete it")
	}
	return nil
}
