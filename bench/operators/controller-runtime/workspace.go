package main

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
)

const (
	workspaceGroup = "examples.bench.test"
	// preservedKey is the annotation in which v1 keeps what it cannot hold.
	preservedKey = workspaceGroup + "/preserved"
)

// Workspace is v2 of the kind in plugins/workspace, and the hub.
type Workspace struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Owners  []string `json:"owners"`
		Storage struct {
			Size      string `json:"size"`
			ClassName string `json:"className,omitempty"`
		} `json:"storage"`
	} `json:"spec"`
	Status WorkspaceStatus `json:"status,omitzero"`
}

type WorkspaceV1 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Owner string `json:"owner"`
		Size  string `json:"size"`
	} `json:"spec"`
	Status WorkspaceStatus `json:"status,omitzero"`
}

type WorkspaceStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
}

type preserved struct {
	OtherOwners []string `json:"otherOwners,omitempty"`
	ClassName   string   `json:"className,omitempty"`
}

func (*Workspace) Hub() {}

func (old *WorkspaceV1) ConvertTo(target conversion.Hub) error {
	var rest preserved
	if text, found := old.Annotations[preservedKey]; found {
		if err := json.Unmarshal([]byte(text), &rest); err != nil {
			return err
		}
	}
	hub := target.(*Workspace)
	hub.ObjectMeta, hub.Status = old.ObjectMeta, old.Status
	delete(hub.Annotations, preservedKey)
	hub.Spec.Owners = append([]string{old.Spec.Owner}, rest.OtherOwners...)
	hub.Spec.Storage.Size, hub.Spec.Storage.ClassName = old.Spec.Size, rest.ClassName
	return nil
}

func (old *WorkspaceV1) ConvertFrom(source conversion.Hub) error {
	hub := source.(*Workspace)
	old.ObjectMeta, old.Status, old.Spec.Size = hub.ObjectMeta, hub.Status, hub.Spec.Storage.Size
	rest := preserved{ClassName: hub.Spec.Storage.ClassName}
	if len(hub.Spec.Owners) > 0 {
		old.Spec.Owner, rest.OtherOwners = hub.Spec.Owners[0], hub.Spec.Owners[1:]
	}
	if rest.ClassName == "" && len(rest.OtherOwners) == 0 {
		return nil
	}
	text, err := json.Marshal(rest)
	metav1.SetMetaDataAnnotation(&old.ObjectMeta, preservedKey, string(text))
	return err
}

func (hub *Workspace) DeepCopyObject() runtime.Object {
	copied := *hub
	hub.ObjectMeta.DeepCopyInto(&copied.ObjectMeta)
	copied.Spec.Owners, copied.Status.Conditions = slices.Clone(hub.Spec.Owners), slices.Clone(hub.Status.Conditions)
	return &copied
}

func (old *WorkspaceV1) DeepCopyObject() runtime.Object {
	copied := *old
	old.ObjectMeta.DeepCopyInto(&copied.ObjectMeta)
	copied.Status.Conditions = slices.Clone(old.Status.Conditions)
	return &copied
}
