package main

import (
	"context"
	"crypto/tls"
	"fmt"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

var workspaceKind = schema.GroupKind{Group: workspaceGroup, Kind: "Workspace"}

// webhookServer has HTTP/2 turned off, as in kubebuilder's scaffold.
func webhookServer(port int, certificates string) webhook.Server {
	return webhook.NewServer(webhook.Options{
		Host: "127.0.0.1", Port: port, CertDir: certificates, CertName: "server.crt", KeyName: "server.key",
		TLSOpts: []func(*tls.Config){func(config *tls.Config) { config.NextProtos = []string{"http/1.1"} }},
	})
}

// serveWorkspaces answers at /convert, /mutate and /validate.
func serveWorkspaces(manager ctrl.Manager) error {
	manager.GetScheme().AddKnownTypeWithName(workspaceKind.WithVersion("v1"), &WorkspaceV1{})
	manager.GetScheme().AddKnownTypeWithName(workspaceKind.WithVersion("v2"), &Workspace{})
	rules := workspaceRules{manager.GetCache()}
	return ctrl.NewWebhookManagedBy(manager, &Workspace{}).
		WithDefaulter(rules).WithDefaulterCustomPath("/mutate").
		WithValidator(rules).WithValidatorCustomPath("/validate").
		Complete()
}

// workspaceRules are those of plugins/workspace.
type workspaceRules struct{ cache client.Reader }

func (r workspaceRules) Default(ctx context.Context, workspace *Workspace) error {
	request, err := admission.RequestFromContext(ctx)
	if err != nil || request.Operation != "CREATE" || workspace.Spec.Storage.ClassName != "" {
		return err
	}
	var classes storagev1.StorageClassList
	if err := r.cache.List(ctx, &classes); err != nil {
		return err
	}
	var newest storagev1.StorageClass
	for _, class := range classes.Items {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true"
		if isDefault && !class.CreationTimestamp.Before(&newest.CreationTimestamp) {
			newest = class
		}
	}
	workspace.Spec.Storage.ClassName = newest.Name
	return nil
}

func (r workspaceRules) ValidateCreate(ctx context.Context, workspace *Workspace) (admission.Warnings, error) {
	return r.ValidateUpdate(ctx, &Workspace{}, workspace)
}

func (r workspaceRules) ValidateUpdate(ctx context.Context, old, workspace *Workspace) (admission.Warnings, error) {
	var faults field.ErrorList
	path, before, after := field.NewPath("spec", "storage"), old.Spec.Storage, workspace.Spec.Storage
	if class := after.ClassName; class != "" && class != before.ClassName {
		switch err := r.cache.Get(ctx, client.ObjectKey{Name: class}, &storagev1.StorageClass{}); {
		case apierrors.IsNotFound(err):
			faults = append(faults, field.Forbidden(path.Child("className"), fmt.Sprintf("there is no StorageClass %q", class)))
		case err != nil:
			return nil, err
		}
	}
	if least, err := resource.ParseQuantity(before.Size); err == nil {
		if size, err := resource.ParseQuantity(after.Size); err == nil && size.Cmp(least) < 0 {
			faults = append(faults, field.Forbidden(path.Child("size"), "it cannot shrink from "+before.Size))
		}
	}
	if faults != nil {
		return nil, apierrors.NewInvalid(workspaceKind, workspace.Name, faults)
	}
	return nil, nil
}

func (workspaceRules) ValidateDelete(context.Context, *Workspace) (admission.Warnings, error) {
	return nil, nil
}
