package peapod

// Note returns a note that this controller made on the subject. Whoever may edit the subject can
// read and change it.
func (cx *Context[Spec, Status]) Note(key string) (value string, found bool) {
	return cx.host.Note(key)
}

// SetNote makes a note that is durable once this returns, whatever happens to the rest of the call.
// Note an intent before a request that must not be made twice, and its result after.
func (cx *Context[Spec, Status]) SetNote(key, value string) { cx.host.PutNote(key, &value) }

// EraseNote erases a note, as durably as [Context.SetNote] makes one.
func (cx *Context[Spec, Status]) EraseNote(key string) { cx.host.PutNote(key, nil) }
