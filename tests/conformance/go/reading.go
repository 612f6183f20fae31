package main

import (
	"errors"

	peapod "peapod.dev/sdk"
)

func names(objects []peapod.Object) []string {
	names := []string{}
	for _, object := range objects {
		if object.Name() != "" {
			names = append(names, object.Name())
		}
	}
	return names
}

func read(cx *context) error {
	var settings peapod.Object
	selected, nearErr := cx.Select(peapod.Pod, cx.Spec.Selector)
	everywhere, farErr := cx.SelectIn("*", peapod.Pod, cx.Spec.Selector)
	if err := errors.Join(nearErr, farErr, cx.Settings(&settings)); err != nil {
		return err
	}
	found, _ := cx.Get(peapod.ConfigMap, "source").Data("key")
	decoded, _ := cx.Get(peapod.Secret, "source").Data("key")
	cx.Keep(peapod.ConfigMap, "mine")
	cx.SetStatus(Status{peapod.Object{
		"subject":      []string{cx.Namespace, cx.Name},
		"replicaCount": cx.Spec.ReplicaCount,
		"children":     names(cx.Children(peapod.ConfigMap)),
		"found":        found,
		"missing":      cx.Get(peapod.ConfigMap, "missing") == nil,
		"decoded":      decoded == "pässword",
		"elsewhere":    cx.GetIn("other", peapod.Pod, "far") != nil,
		"selected":     names(selected),
		"everywhere":   names(everywhere),
		"served":       []bool{cx.Served(peapod.Pod), cx.Served(absent)},
		"settings":     settings,
		"now":          cx.Now().UnixMilli(),
		"random":       len(cx.Random(5)),
	}})
	return nil
}

func count(cx *context) error {
	pods, err := cx.Select(peapod.Pod, peapod.Selector{})
	if err != nil {
		return err
	}
	cx.SetStatus(Status{len(names(pods))})
	return nil
}

func helpers(cx *context) error {
	results := []any{}
	for _, input := range cx.Spec.Inputs {
		call := input.([]any)
		results = append(results, help(call[0].(string), call[1:]))
	}
	cx.SetStatus(Status{results})
	return nil
}

func help(helper string, args []any) any {
	switch helper {
	case "hash":
		return peapod.Hash(args[0])
	case "fitName":
		return peapod.FitName(args[0].(string), int(args[1].(int64)))
	case "merge":
		return peapod.Merge(args[0].(map[string]any), args[1].(map[string]any))
	}
	switch err := peapod.Object(args[0].(map[string]any)).Readiness(); {
	case err == nil:
		return "ready"
	case peapod.IsStalled(err):
		return "failed: " + err.Error()
	default:
		return "pending: " + err.Error()
	}
}
