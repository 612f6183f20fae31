package abi

import (
	"runtime"
	"unsafe"

	"peapod.dev/sdk/internal/contract"
)

// host is the real contract.Host. JSON text is valid UTF-8 already; any other text is repaired.
type host struct{}

func (host) Subject() string { return fetch(observeSubject, span.text) }

func (host) Children(kind contract.Kind) []string {
	return fetch(func(result unsafe.Pointer) { observeChildren(kind.APIVersion, kind.Kind, result) }, span.texts)
}

func (host) Get(r contract.Reference) (string, bool) {
	return unwrap(fetch(func(result unsafe.Pointer) {
		observeGet(r.APIVersion, r.Kind.Kind, r.Namespace != "", valid(r.Namespace), valid(r.Name), result)
	}, variant.optionalText))
}

func (host) Select(kind contract.Kind, namespace string, selector contract.Selector) []string {
	return fetch(func(result unsafe.Pointer) {
		observeSelect(kind.APIVersion, kind.Kind, namespace != "", valid(namespace), selector.Text, result)
	}, span.texts)
}

func (host) Served(kind contract.Kind) bool { return observeServed(kind.APIVersion, kind.Kind) }

func (host) Settings() string { return fetch(observeSettings, span.text) }

func (host) Now() uint64 { return observeNow() }

func (host) Random(count uint32) []byte {
	return fetch(func(result unsafe.Pointer) { observeRandom(count, result) }, items[byte])
}

func (host) Ensure(child, options string) { planEnsure(child, options) }

func (host) Keep(r contract.Reference) {
	planKeep(r.APIVersion, r.Kind.Kind, r.Namespace != "", valid(r.Namespace), valid(r.Name))
}

func (host) Amend(fields, options string) { planAmend(fields, options) }

func (host) Remove(r contract.Reference, options string) {
	planRemove(r.APIVersion, r.Kind.Kind, r.Namespace != "", valid(r.Namespace), valid(r.Name), options)
}

func (host) SetStatus(status string) { planSetStatus(status) }

func (host) SetCondition(name string, holds *bool, reason, message string) {
	value, known := unwrap(holds)
	planSetCondition(valid(name), known, value, valid(reason), valid(message))
}

func (host) Enter(state string) { planEnter(valid(state)) }

func (host) Event(severity uint8, reason, note string) {
	planEvent(uint32(severity), valid(reason), valid(note))
}

func (host) WakeAfter(milliseconds uint64) { planWakeAfter(milliseconds) }

func (host) Note(key string) (string, bool) {
	return unwrap(fetch(func(result unsafe.Pointer) { journalGet(valid(key), result) }, variant.optionalText))
}

func (host) PutNote(key string, value *string) {
	text, some := unwrap(value)
	journalPut(valid(key), some, valid(text))
}

func (host) Log(level uint8, message string) { logWrite(uint32(level), valid(message)) }

// reply is a result<response, failure>. A failure is a variant, in the place of the response.
type reply struct {
	failed   bool
	_        [3]byte
	response struct {
		status        uint16
		headers, body span
	}
}

func (host) Send(request contract.Request) (response contract.Response, failure *contract.Failure) {
	var texts []string
	var headers []span
	for _, header := range contract.Pairs(request.Header) {
		name, value := valid(header[0]), valid(header[1])
		texts, headers = append(texts, name, value), append(headers, lend(name), lend(value))
	}
	receive(func() {
		var raw reply
		httpSend(valid(request.Method), valid(request.URL),
			unsafe.Pointer(unsafe.SliceData(headers)), uint32(len(texts)/2),
			unsafe.Pointer(unsafe.SliceData(request.Body)), uint32(len(request.Body)), unsafe.Pointer(&raw))
		if raw.failed {
			cause := (*variant)(unsafe.Pointer(&raw.response))
			failure = &contract.Failure{Cause: contract.Cause(cause.tag), Message: cause.payload.text()}
			return
		}
		response = contract.Response{Status: int(raw.response.status), Header: map[string][]string{}, Body: items[byte](raw.response.body)}
		for _, header := range items[[2]span](raw.response.headers) {
			name := header[0].text()
			response.Header[name] = append(response.Header[name], header[1].text())
		}
	})
	runtime.KeepAlive(texts)
	return response, failure
}
