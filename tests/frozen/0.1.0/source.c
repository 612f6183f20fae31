// The source of plugin.wasm, which calls every function of contract 0.1.0. It is kept for reading.
// plugin.wasm is never rebuilt: it stands for the plugins that people have already built.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct { const char *bytes; size_t length; } text;
typedef struct { const text *items; size_t count; } texts;
typedef struct { bool some; text value; } maybe;
typedef struct { uint8_t tag; text message; } variant;
typedef struct { bool failed; union { struct { uint16_t status; texts headers; text body; }; variant failure; }; } reply;
enum { DONE, WAITING, RETRY, STALLED };

// The canonical ABI flattens arguments into numbers, and returns through a last parameter.
#define IMPORT(interface, name) __attribute__((import_module("peapod:plugin/" interface "@0.1.0"), import_name(name)))
#define EXPORT(name) __attribute__((export_name(name)))
#define STRING const char *, size_t
#define REFERENCE STRING, STRING, bool, STRING, STRING
IMPORT("observe", "subject") void subject(text *);
IMPORT("observe", "children") void children(STRING, STRING, texts *);
IMPORT("observe", "get") void get(REFERENCE, maybe *);
IMPORT("observe", "select") void select(STRING, STRING, bool, STRING, STRING, texts *);
IMPORT("observe", "served") bool served(STRING, STRING);
IMPORT("observe", "settings") void settings(text *);
IMPORT("observe", "now") uint64_t now(void);
IMPORT("observe", "random") void random(uint32_t, text *);
IMPORT("plan", "ensure") void ensure(STRING, STRING);
IMPORT("plan", "keep") void keep(REFERENCE);
IMPORT("plan", "amend") void amend(STRING, STRING);
IMPORT("plan", "remove") void remove(REFERENCE, STRING);
IMPORT("plan", "set-status") void set_status(STRING);
IMPORT("plan", "set-condition") void set_condition(STRING, bool, bool, STRING, STRING);
IMPORT("plan", "enter") void enter(STRING);
IMPORT("plan", "event") void event(int, STRING, STRING);
IMPORT("plan", "wake-after") void wake_after(uint64_t);
IMPORT("http", "send") void send(STRING, STRING, const text *, size_t, STRING, reply *);
IMPORT("journal", "get") void journal_get(STRING, maybe *);
IMPORT("journal", "put") void journal_put(STRING, bool, STRING);
IMPORT("log", "write") void log_write(int, STRING);

#define S(literal) literal, sizeof(literal) - 1
#define T(literal) ((text){S(literal)})
#define V(value) (value).bytes, (value).length
#define JSON(...) #__VA_ARGS__
#define NONE false, NULL, 0
#define FILL(pattern, ...) fill(pattern, (text[]){__VA_ARGS__})

EXPORT("describe") const text *describe(void) {
  static const text manifest = {S(JSON({"name": "frozen", "version": "0.1.0",
    "crds": [{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "relics.frozen.peapod.dev"},
      "spec": {"group": "frozen.peapod.dev", "scope": "Namespaced", "names": {"kind": "Relic", "plural": "relics"},
        "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
          "schema": {"openAPIV3Schema": {"type": "object", "properties": {
            "spec": {"type": "object", "properties": {"word": {"type": "string"}}},
            "status": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}}}]}}],
    "controllers": [
      {"name": "planner", "finalizer": true, "states": {"Empty": ["Full"], "Full": []},
       "for": {"apiVersion": "frozen.peapod.dev/v1", "kind": "Relic", "labels": "plan=true", "annotations": ["needed"]},
       "owns": [{"apiVersion": "v1", "kind": "ConfigMap", "resource": "configmaps", "scope": "Namespaced"}],
       "reads": [{"apiVersion": "v1", "kind": "Pod", "anyNamespace": true}, {"apiVersion": "other.example/v1", "kind": "Absent"}],
       "amends": [{"apiVersion": "v1", "kind": "Pod", "status": true}, {"apiVersion": "other.example/v1", "kind": "Global"}],
       "removes": [{"apiVersion": "v1", "kind": "Pod"}, {"apiVersion": "v1", "kind": "Node", "scope": "Cluster"}]},
      {"name": "sender", "finalizer": true, "for": {"apiVersion": "frozen.peapod.dev/v1", "kind": "Relic"}}]}))};
  return &manifest;
}

// Every call has a fresh instance, so nothing is ever freed.
EXPORT("cabi_realloc") char *reallocate(const char *old, size_t old_size, size_t alignment, size_t size) {
  static char heap[1 << 22];
  static char *next = heap;
  char *start = next + (-(uintptr_t)next % alignment);
  next = start + size;
  for (size_t index = 0; index < old_size && index < size; index++) start[index] = old[index];
  return start;
}

// Puts the next value in place of each `%`.
static text fill(const char *pattern, const text *values) {
  char *start = reallocate(NULL, 0, 1, 1024), *next = start;
  for (; *pattern; pattern++) {
    text part = *pattern == '%' ? *values++ : (text){pattern, 1};
    for (size_t index = 0; index < part.length; index++) *next++ = part.bytes[index];
  }
  return (text){start, next - start};
}

static text number(uint64_t value) {
  text digit = {&"0123456789"[value % 10], 1};
  return value < 10 ? digit : FILL("%%", number(value / 10), digit);
}

// The string under the key "word", or "-". Showing no more leaves the host free to order, space and add members.
static text word(text json) {
  for (const char *at = json.bytes; at + 6 < json.bytes + json.length; at++) {
    size_t same = 0, length = 0;
    while (same < 6 && at[same] == "\"word\""[same]) same++;
    if (same < 6) continue;
    for (at += 6; *at++ != '"';) {}
    while (at[length] != '"') length++;
    return (text){at, length};
  }
  return T("-");
}

static text words(texts objects) {
  text all = T("");
  for (size_t index = 0; index < objects.count; index++) all = FILL(index ? "% %" : "%%", all, word(objects.items[index]));
  return all;
}

static const variant *end(uint8_t tag, text message) {
  static variant outcome;
  outcome = (variant){tag, message};
  return &outcome;
}

static void child(text name, text data, text options) {
  text json = FILL(JSON({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "%"}, "data": {%}}), name, data);
  ensure(V(json), V(options));
}

static const variant *planner(void) {
  text self, given, bytes;
  texts own, near, all;
  maybe far, pod, node;
  subject(&self);
  settings(&given);
  random(2, &bytes);
  children(S("v1"), S("ConfigMap"), &own);
  select(S("v1"), S("Pod"), NONE, S("seen"), &near);
  select(S("v1"), S("Pod"), true, S("*"), S("seen=true"), &all);
  get(S("v1"), S("Pod"), true, S("far"), S("distant"), &far);
  get(S("v1"), S("Pod"), NONE, S("doomed"), &pod);
  get(S("v1"), S("Node"), NONE, S("doomed"), &node);

  text mine = word(self), data = FILL(JSON("word": "%"), mine);
  text drawn = FILL(JSON(%, "random": "% %"), data, number((uint8_t)bytes.bytes[0]), number((uint8_t)bytes.bytes[1]));
  child(T("adopted"), data, T(JSON({"adopt": true, "update": "in-place", "prune": "delete"})));
  child(T("last"), data, T(JSON({"prune": "after-finalize", "adopt": false})));
  child(T("once"), drawn, T(JSON({"update": "never"})));
  child(T("recreated"), data, T(JSON({"update": "recreate"})));
  child(T("spared"), data, T(JSON({"prune": "keep"})));
  keep(S("v1"), S("ConfigMap"), NONE, S("kept"));
  text forced = FILL(JSON({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "forced", "labels": {%}}, "status": {"message": "%"}}), data, mine);
  text global = FILL(JSON({"apiVersion": "other.example/v1", "kind": "Global", "metadata": {"name": "global"}, "spec": {%}}), data);
  amend(V(forced), S(JSON({"force": true})));
  amend(V(global), S(JSON({"force": false})));
  if (pod.some) remove(S("v1"), S("Pod"), true, S("home"), S("doomed"), S(JSON({"gracePeriodSeconds": 0})));
  if (node.some) remove(S("v1"), S("Node"), NONE, S("doomed"), S("{}"));

  text status = FILL(JSON({"settings": "%", "children": "%", "near": "%", "all": "%", "far": "%"}),
                     word(given), words(own), words(near), words(all), far.some ? word(far.value) : T("none"));
  set_status(V(status));
  set_condition(S("Pods"), true, served(S("v1"), S("Pod")), S("Asked"), V(mine));
  set_condition(S("Absents"), true, served(S("other.example/v1"), S("Absent")), S("Asked"), V(mine));
  set_condition(S("Others"), false, false, S("NotAsked"), V(mine));
  far.some ? enter(S("Full")) : enter(S("Empty"));
  event(0, S("Planned"), V(mine));
  event(1, S("Warned"), V(mine));
  wake_after(90500);
  for (int level = 0; level < 4; level++) log_write(level, V(mine));
  return end(DONE, T(""));
}

static reply request(text method, text path) {
  const text headers[] = {T("accept"), T("*/*"), T("x-relic"), T("frozen")};
  text url = FILL("https://relics.example/%", path);
  reply answer;
  send(V(method), V(url), headers, 2, V(path), &answer);
  return answer;
}

static const variant *sender(void) {
  maybe path;
  journal_get(S("path"), &path);
  if (!path.some) __builtin_trap();
  reply answer = request(T("GET"), path.value);
  if (!answer.failed && answer.status == 404) {
    request(T("POST"), path.value);
    answer = request(T("GET"), path.value);
  }
  if (answer.failed) return end(STALLED - answer.failure.tag, FILL("failure %", number(answer.failure.tag)));
  text header = answer.headers.count ? FILL("%=%", answer.headers.items[0], answer.headers.items[1]) : T("-");
  text status = FILL(JSON({"code": %, "header": "%", "now": %}), number(answer.status), header, number(now()));
  set_status(V(status));
  journal_put(S("body"), true, V(answer.body));
  journal_put(S("stale"), NONE);
  return end(DONE, T(""));
}

EXPORT("reconcile") const variant *reconcile(const char *controller, size_t length) {
  return length && *controller == 'p' ? planner() : sender();
}

EXPORT("finalize") const variant *finalize(const char *controller, size_t length) {
  maybe path, far = {false};
  journal_get(S("path"), &path);
  if (path.some) request(T("DELETE"), path.value);
  else get(S("v1"), S("Pod"), true, S("far"), S("distant"), &far);
  return far.some ? end(WAITING, FILL("% waits for %", (text){controller, length}, word(far.value))) : end(DONE, T(""));
}
