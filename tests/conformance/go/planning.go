package main

import (
	"errors"
	"time"

	peapod "peapod.dev/sdk"
)

func object(kind peapod.Kind, name, field string, content peapod.Object) peapod.Object {
	return peapod.Object{"apiVersion": kind.APIVersion, "kind": kind.Kind, "metadata": peapod.Object{"name": name}, field: content}
}

func configMap(name, value string) peapod.Object {
	return object(peapod.ConfigMap, name, "data", peapod.Object{"key": value})
}

func plan(cx *context) error {
	text := cx.Spec.Text
	cx.Ensure(configMap("plain", text))
	cx.Ensure(configMap("recreated", text), peapod.Recreate)
	cx.Ensure(configMap("adopted", text), peapod.Adopt)
	state := running
	if text == "first" {
		state = starting
		cx.Ensure(configMap("pruned", text))
		cx.Ensure(configMap("spared", text), peapod.PruneKeep)
	}
	cx.Ensure(object(peapod.Secret, "once", "stringData", peapod.Object{"password": cx.Password(12)}), peapod.CreateOnce)

	pods, err := cx.Select(peapod.Pod, peapod.Selector{})
	if err != nil {
		return err
	}
	label := peapod.Object{"metadata": peapod.Object{"labels": peapod.Object{"probe": text}}}
	for _, pod := range pods {
		switch pod.Name() {
		case "amended":
			cx.Amend(pod.WithOnly(label))
		case "forced":
			cx.AmendByForce(pod.WithOnly(label))
		case "removed":
			cx.Remove(pod)
		default:
			cx.RemoveWithin(pod, 0)
		}
	}
	cx.SetCondition("Yes", true, "Holds", text)
	cx.SetCondition("No", false, "Fails", "")
	cx.SetConditionUnknown("Maybe", "Unknown", "")
	cx.Enter(state)
	cx.Event(peapod.Normal, "Planned", text)
	cx.Event(peapod.Warning, "Warned", text)
	cx.WakeAfter(90 * time.Second)
	cx.WakeAfter(time.Hour)
	for _, level := range []peapod.Level{peapod.LevelDebug, peapod.LevelInfo, peapod.LevelWarn, peapod.LevelError} {
		cx.Log(level, "logged")
	}
	return nil
}

func send(cx *context) error {
	if _, created := cx.Note("id"); !created {
		cx.SetNote("intent", cx.Spec.Text)
		id, err := create(cx, cx.Spec.Text)
		if err != nil {
			return err
		}
		cx.SetNote("id", id)
	}
	cx.EraseNote("intent")
	return nil
}

func create(cx *context, name string) (id string, err error) {
	segment, err := peapod.Escape(name)
	if err != nil {
		return "", err
	}
	request := peapod.Request{Method: "POST", URL: "https://api.example.com/" + segment}
	reply, err := cx.Send(request.WithBearer("token\n").WithJSON(peapod.Object{"name": name}))
	if err != nil {
		return "", err
	}
	if err := reply.Check("create it"); err != nil {
		return "", err
	}
	var created struct{ ID string }
	err = reply.Decode(&created)
	return created.ID + " " + reply.Header.Get("ETag"), err
}

func stop(cx *context) error {
	cx.Ensure(configMap("before", cx.Spec.Text))
	switch cx.Spec.Text {
	case "waiting":
		return peapod.Waiting("it waits")
	case "retry":
		return errors.New("it retries")
	case "stalled":
		return peapod.Stalled("it stalls")
	}
	cx.ReadyIf(peapod.Waiting("whole, but not ready"))
	return nil
}

func steps(cx *context) error {
	return cx.Steps(cx.Step("Deployed", deploy), cx.Step("Announced", announce))
}

func deploy(cx *context) error {
	return cx.EnsureReady(object(peapod.Deployment, "web", "spec", peapod.Object{"replicas": cx.Spec.ReplicaCount}))
}

func announce(cx *context) error {
	cx.Ensure(configMap("announced", "up"))
	return nil
}
