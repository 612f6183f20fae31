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

// plain is as tutorials teach: the defaults, and a reconcile for every event.
func plain(options ctrl.Options) (ctrl.Manager, error) {
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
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
func tuned(options ctrl.Options) (ctrl.Manager, error) {
	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	own := cache.ByObject{Label: labels.SelectorFromSet(ownLabels)}
	options.Cache = cache.Options{
		ByObject:         map[client.Object]cache.ByObject{&corev1.ConfigMap{}: own, &corev1.Secret{}: own},
		DefaultTransform: cache.TransformStripManagedFields(),
	}
	manager, err := ctrl.NewManager(config, options)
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

// bare has no controller.
func bare(options ctrl.Options) (ctrl.Manager, error) {
	return ctrl.NewManager(ctrl.GetConfigOrDie(), options)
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
	port := flag.Int("webhook-port", 0, "serve Workspace's webhooks on this port of loopback, and reconcile only if tuned")
	certificates := flag.String("certificates", "", "the folder of server.crt and server.key")
	spins := flag.Bool("spin", false, "run a goroutine that never ends")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	register(scheme.Scheme)
	build, options := plain, ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}}
	if *port != 0 {
		build, options.WebhookServer = bare, webhookServer(*port, *certificates)
	}
	if *isTuned {
		build = tuned
	}
	if *spins {
		go func() {
			for {
			}
		}()
	}
	manager, err := build(options)
	if err == nil && *port != 0 {
		err = serveWorkspaces(manager)
	}
	if err == nil {
		err = manager.Start(ctrl.SetupSignalHandler())
	}
	if err != nil {
		log.Fatal(err)
	}
}
