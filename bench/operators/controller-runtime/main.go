// The benchmark's operator, written with controller-runtime.
package main

import (
	"context"
	"flag"
	"log"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

var noMetrics = metrics.Options{BindAddress: "0"}

// plain is as tutorials teach: the defaults, and a reconcile for every event.
func plain() (ctrl.Manager, error) {
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: noMetrics})
	if err != nil {
		return nil, err
	}
	return manager, ctrl.NewControllerManagedBy(manager).
		For(&Widget{}).
		Owns(&corev1.ConfigMap{}).
		Owns(&corev1.Secret{}).
		Complete(reconciler{Client: manager.GetClient()})
}

// tuned is as an expert would: only edits and drift bring a reconcile, and only a difference brings a write.
func tuned() (ctrl.Manager, error) {
	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	own := cache.ByObject{Label: labels.SelectorFromSet(ownLabels)}
	manager, err := ctrl.NewManager(config, ctrl.Options{Metrics: noMetrics, Cache: cache.Options{
		ByObject:         map[client.Object]cache.ByObject{&corev1.ConfigMap{}: own, &corev1.Secret{}: own},
		DefaultTransform: cache.TransformStripManagedFields(),
	}})
	if err != nil {
		return nil, err
	}
	r := reconciler{Client: manager.GetClient(), skipsEqualStatus: true}
	drift := builder.WithPredicates(predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(update event.UpdateEvent) bool { return r.hasDrifted(update.ObjectNew) },
	})
	return manager, ctrl.NewControllerManagedBy(manager).
		For(&Widget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}, drift).
		Owns(&corev1.Secret{}, drift).
		WithOptions(controller.Options{MaxConcurrentReconciles: 16}).
		Complete(r)
}

func (r reconciler) hasDrifted(child client.Object) bool {
	var widget Widget
	wanted := child.DeepCopyObject().(client.Object)
	return r.Get(context.Background(), client.ObjectKeyFromObject(child), &widget) != nil ||
		r.shape(&widget, wanted) != nil ||
		!equality.Semantic.DeepEqual(child, wanted)
}

func main() {
	isTuned := flag.Bool("tuned", false, "run the tuned form")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	register(scheme.Scheme)
	build := plain
	if *isTuned {
		build = tuned
	}
	manager, err := build()
	if err == nil {
		err = manager.Start(ctrl.SetupSignalHandler())
	}
	if err != nil {
		log.Fatal(err)
	}
}
