// Gives each labelled namespace a ConfigMap with the namespace's UID.
#include <stdbool.h>

#include "contract.h"

static const char MANIFEST[] =
    "{\"name\": \"uid-stamp\", \"version\": \"0.1.0\", \"controllers\": [{\"name\": \"namespace\","
    " \"for\": {\"apiVersion\": \"v1\", \"kind\": \"Namespace\", \"labels\": \"uid-stamp.peapod.dev/enabled=true\"},"
    " \"owns\": [{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\"}]}]}";

static bool starts_with(const char *bytes, const char *end, text start) {
  size_t same = 0;
  while (same < start.length && bytes + same < end && bytes[same] == start.bytes[same]) {
    same++;
  }
  return same == start.length;
}

// Where a value of compact JSON ends.
static const char *skip_value(const char *at, const char *end) {
  bool quoted = false;
  for (int depth = 0; at < end; at++) {
    if (quoted) {
      quoted = *at != '"';
      at += *at == '\\';
    } else if (depth == 0 && (*at == ',' || *at == '}')) {
      break;
    } else {
      quoted = *at == '"';
      depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
    }
  }
  return at;
}

// The value that follows `key` in an object. It is still JSON, so it can be put into other JSON as it is.
static text member(text object, text key) {
  const char *end = object.bytes + object.length;
  for (const char *at = object.bytes + 1; at < end; at = skip_value(at, end) + 1) {
    if (starts_with(at, end, key)) {
      at += key.length;
      return (text){at, (size_t)(skip_value(at, end) - at)};
    }
  }
  return TEXT("null");
}

static text join(const text *parts, size_t count) {
  size_t length = 0;
  for (size_t part = 0; part < count; part++) {
    length += parts[part].length;
  }
  char *next = allocate(length, 1);
  for (size_t part = 0; part < count; part++) {
    for (size_t index = 0; index < parts[part].length; index++) {
      *next++ = parts[part].bytes[index];
    }
  }
  return (text){next - length, length};
}

EXPORT("describe") const text *describe(void) {
  static const text manifest = {MANIFEST, sizeof(MANIFEST) - 1};
  return &manifest;
}

static const outcome done = {.tag = DONE};

EXPORT("reconcile") const outcome *reconcile(const char *controller, size_t length) {
  text subject;
  observe_subject(&subject);
  text metadata = member(subject, TEXT("\"metadata\":"));
  text parts[] = {
      TEXT("{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"namespace-uid\", \"namespace\": "),
      member(metadata, TEXT("\"name\":")),
      TEXT("}, \"data\": {\"uid\": "),
      member(metadata, TEXT("\"uid\":")),
      TEXT("}}"),
  };
  text child = join(parts, sizeof(parts) / sizeof(*parts));
  plan_ensure(child.bytes, child.length, "{}", 2);
  return &done;
}

// Never called, since the manifest asks for no finalizer.
EXPORT("finalize") const outcome *finalize(const char *controller, size_t length) { return &done; }
