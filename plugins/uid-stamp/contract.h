// The parts of wit/plugin.wit that this plugin uses, as the component model's canonical ABI lays them out.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define IMPORT(interface, name) __attribute__((import_module("peapod:plugin/" interface "@0.1.0"), import_name(name)))
#define EXPORT(name) __attribute__((export_name(name)))

// UTF-8, with no terminator.
typedef struct {
  const char *bytes;
  size_t length;
} text;

#define TEXT(literal) ((text){literal, sizeof(literal) - 1})

enum { DONE, WAITING, RETRY, STALLED };

typedef struct {
  uint8_t tag;
  text message;
} outcome;

// A string goes in as two numbers, and comes back through a last parameter.
IMPORT("observe", "subject") void observe_subject(text *result);
IMPORT("plan", "ensure") void plan_ensure(const char *child, size_t length, const char *options, size_t options_length);

// Memory that lasts until the call ends.
char *allocate(size_t size, size_t alignment);
