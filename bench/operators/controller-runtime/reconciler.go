package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var ownLabels = map[string]string{"app.kubernetes.io/managed-by": group}

type reconciler struct {
	client.Client
	skipsEqualStatus bool
}

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var widget Widget
	if err := r.Get(ctx, request.NamespacedName, &widget); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	for _, child := range []client.Object{&corev1.ConfigMap{}, &corev1.Secret{}} {
		child.SetName(widget.Name)
		child.SetNamespace(widget.Namespace)
		if _, err := ctrl.CreateOrUpdate(ctx, r.Client, child, func() error { return r.shape(&widget, child) }); err != nil {
			return ctrl.Result{}, err
		}
	}
	widget.Status.Message, widget.Status.ObservedGeneration = widget.Spec.Message, widget.Generation
	ready := metav1.Condition{Type: "Ready", Status: "True", Reason: "Reconciled", ObservedGeneration: widget.Generation}
	if changed := meta.SetStatusCondition(&widget.Status.Conditions, ready); !changed && r.skipsEqualStatus {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, r.Status().Update(ctx, &widget)
}

func (r reconciler) shape(widget *Widget, child client.Object) error {
	switch child := child.(type) {
	case *corev1.ConfigMap:
		child.Data = map[string]string{"message": widget.Spec.Message}
	case *corev1.Secret:
		child.Data = map[string][]byte{"message": []byte(widget.Spec.Message)}
	}
	child.SetLabels(ownLabels)
	return ctrl.SetControllerReference(widget, child, r.Scheme())
}
