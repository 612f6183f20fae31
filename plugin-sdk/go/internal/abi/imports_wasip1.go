package abi

import "unsafe"

// Parameters are flattened: a record is its fields, and an option is a flag and then its value.
// A result of more than one number is written to the address in the last parameter.

//go:wasmimport peapod:plugin/observe@0.1.0 subject
func observeSubject(result unsafe.Pointer)

//go:wasmimport peapod:plugin/observe@0.1.0 children
func observeChildren(apiVersion, kind string, result unsafe.Pointer)

//go:wasmimport peapod:plugin/observe@0.1.0 get
func observeGet(apiVersion, kind string, hasNamespace bool, namespace, name string, result unsafe.Pointer)

//go:wasmimport peapod:plugin/observe@0.1.0 select
func observeSelect(apiVersion, kind string, hasNamespace bool, namespace, labels string, result unsafe.Pointer)

//go:wasmimport peapod:plugin/observe@0.1.0 served
func observeServed(apiVersion, kind string) bool

//go:wasmimport peapod:plugin/observe@0.1.0 settings
func observeSettings(result unsafe.Pointer)

//go:wasmimport peapod:plugin/observe@0.1.0 now
func observeNow() uint64

//go:wasmimport peapod:plugin/observe@0.1.0 random
func observeRandom(count uint32, result unsafe.Pointer)

//go:wasmimport peapod:plugin/plan@0.1.0 ensure
func planEnsure(child, options string)

//go:wasmimport peapod:plugin/plan@0.1.0 keep
func planKeep(apiVersion, kind string, hasNamespace bool, namespace, name string)

//go:wasmimport peapod:plugin/plan@0.1.0 amend
func planAmend(fields, options string)

//go:wasmimport peapod:plugin/plan@0.1.0 remove
func planRemove(apiVersion, kind string, hasNamespace bool, namespace, name, options string)

//go:wasmimport peapod:plugin/plan@0.1.0 set-status
func planSetStatus(status string)

//go:wasmimport peapod:plugin/plan@0.1.0 set-condition
func planSetCondition(name string, known, holds bool, reason, message string)

//go:wasmimport peapod:plugin/plan@0.1.0 enter
func planEnter(state string)

//go:wasmimport peapod:plugin/plan@0.1.0 event
func planEvent(severity uint32, reason, note string)

//go:wasmimport peapod:plugin/plan@0.1.0 wake-after
func planWakeAfter(milliseconds uint64)

//go:wasmimport peapod:plugin/http@0.1.0 send
func httpSend(method, url string, headers unsafe.Pointer, headerCount uint32, body unsafe.Pointer, bodySize uint32, result unsafe.Pointer)

//go:wasmimport peapod:plugin/journal@0.1.0 get
func journalGet(key string, result unsafe.Pointer)

//go:wasmimport peapod:plugin/journal@0.1.0 put
func journalPut(key string, hasValue bool, value string)

//go:wasmimport peapod:plugin/log@0.1.0 write
func logWrite(level uint32, message string)
