package abi

import (
	"unsafe"

	"peapod.dev/sdk/internal/contract"
)

const errorLevel = 3

// The host reads a result after the export has returned, so it lives here.
var (
	result     variant
	resultText string
)

//go:wasmexport cabi_realloc
func realloc(old unsafe.Pointer, oldSize, _, size uint32) unsafe.Pointer {
	block := allocate(uintptr(size))
	copy(unsafe.Slice((*byte)(block), size), unsafe.Slice((*byte)(old), oldSize))
	return block
}

//go:wasmexport describe
func describe() unsafe.Pointer {
	beginExport()
	defer crashOnPanic()
	manifest, err := contract.Describe()
	if err != nil {
		crash(err.Error())
	}
	resultText, result.payload = manifest, lend(manifest)
	return unsafe.Pointer(&result.payload)
}

//go:wasmexport reconcile
func reconcile(controller string) unsafe.Pointer { return call(controller, false) }

//go:wasmexport finalize
func finalize(controller string) unsafe.Pointer { return call(controller, true) }

func call(controller string, finalize bool) unsafe.Pointer {
	beginExport()
	defer crashOnPanic()
	outcome, message := contract.Registered.Call(host{}, controller, finalize)
	resultText = valid(message)
	result = variant{uint8(outcome), lend(resultText)}
	return unsafe.Pointer(&result)
}

//go:wasmexport peapod:plugin/webhooks@0.1.0#convert
func convert(object, apiVersion string) unsafe.Pointer {
	beginExport()
	// One instance may convert several times.
	defer ExpectObjects()
	defer crashOnPanic()
	converted, err := contract.Registered.Convert(object, apiVersion)
	resultText, result.tag = converted, 0
	if err != nil {
		resultText, result.tag = valid(err.Error()), 1
	}
	result.payload = lend(resultText)
	return unsafe.Pointer(&result)
}

//go:wasmexport peapod:plugin/webhooks@0.1.0#validate
func validate(webhook, request string) unsafe.Pointer { return admit(webhook, request, false) }

//go:wasmexport peapod:plugin/webhooks@0.1.0#mutate
func mutate(webhook, request string) unsafe.Pointer { return admit(webhook, request, true) }

func admit(webhook, request string, mutate bool) unsafe.Pointer {
	beginExport()
	defer crashOnPanic()
	resultText = contract.Registered.Admit(host{}, webhook, request, mutate)
	result.payload = lend(resultText)
	return unsafe.Pointer(&result.payload)
}

func crashOnPanic() {
	if value := recover(); value != nil {
		crash(explainPanic(value))
	}
}

// crash ends the call so that nothing of its plan is applied. The host shows a last error line as the cause.
func crash(message string) {
	host{}.Log(errorLevel, message)
	trap()
}

// trap is WebAssembly's unreachable. os.Exit would add an exit status to the message.
func trap()
