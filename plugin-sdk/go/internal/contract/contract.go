// Package contract is wit/plugin.wit as Go interfaces. The SDK is written against them, so the
// same code runs on the real host and in a native test.
package contract

import (
	"errors"
	"maps"
	"slices"
)

// Kind is a type of object.
type Kind struct{ APIVersion, Kind string }

// Reference names one object. An empty namespace means the subject's.
type Reference struct {
	Kind
	Namespace, Name string
}

// Selector has two forms, so that a test's host needs no parser.
type Selector struct {
	Text    string
	Matches func(object map[string]any) bool
}

// Request is an HTTP request.
type Request struct {
	Method, URL string
	Header      map[string][]string
	Body        []byte
}

// Pairs lists headers as names and values, in an order that is the same on every call.
func Pairs(header map[string][]string) (pairs [][2]string) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			pairs = append(pairs, [2]string{name, value})
		}
	}
	return pairs
}

// Response is the answer to a Request.
type Response struct {
	Status int
	Header map[string][]string
	Body   []byte
}

// The values of each enumeration here are the contract's discriminants.
type (
	// Outcome is how a call ended.
	Outcome uint8
	// Cause is why a request has no response.
	Cause uint8
)

const (
	Done Outcome = iota
	Waiting
	Retry
	Stalled
)

const (
	Denied Cause = iota
	NotSent
	Unknown
)

// Failure stands in place of a Response.
type Failure struct {
	Cause   Cause
	Message string
}

// Host is what a plugin imports. Objects and options are JSON text.
type Host interface {
	Subject() string
	Children(kind Kind) []string
	Get(target Reference) (object string, found bool)
	Select(kind Kind, namespace string, selector Selector) []string
	Served(kind Kind) bool
	Settings() string
	Now() (milliseconds uint64)
	Random(count uint32) []byte

	Ensure(child, options string)
	Keep(child Reference)
	Amend(fields, options string)
	Remove(target Reference, options string)
	SetStatus(status string)
	SetCondition(name string, holds *bool, reason, message string)
	Enter(state string)
	Event(severity uint8, reason, note string)
	WakeAfter(milliseconds uint64)

	Send(request Request) (Response, *Failure)
	Note(key string) (value string, found bool)
	PutNote(key string, value *string)
	Log(level uint8, message string)
}

// Answer is what a webhook says of a write.
type Answer struct {
	Errors   []FieldError   `json:"errors,omitempty"`
	Warnings []string       `json:"warnings,omitempty"`
	Object   map[string]any `json:"object,omitempty"`
}

// FieldError is one reason for a refusal.
type FieldError struct {
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// Plugin is what a plugin exports.
type Plugin interface {
	Describe() (manifest string, err error)
	Call(host Host, controller string, finalize bool) (outcome Outcome, message string)
	Convert(object, apiVersion string) (converted string, err error)
	Admit(host Host, webhook, request string, mutate bool) (answer string)
}

// Registered is the program's plugin, once it has one.
var Registered Plugin

// Describe returns the manifest of the registered plugin.
func Describe() (string, error) {
	if Registered == nil {
		return "", errors.New("no plugin is registered: call peapod.Register from init, since main never runs")
	}
	return Registered.Describe()
}

// Bind fills in a *peapod.Context. It lets peapodtest make one without a public constructor.
var Bind func(context any, host Host) error

// Admit runs a function of a peapod.Webhook, for peapodtest likewise.
var Admit func(webhook any, host Host, request string, mutate bool) Answer
