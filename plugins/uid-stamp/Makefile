# `peapod build` asks for module.wasm, and makes a component of it.
FLAGS = --target=wasm32 -std=c17 -ffreestanding -Wall -Wextra -Wno-unused-parameter -Werror
SOURCES = plugin.c memory.c

module.wasm: $(SOURCES) contract.h
	clang $(FLAGS) -Os -nostdlib -Wl,--no-entry,--strip-all -o $@ $(SOURCES)

.PHONY: lint
lint:
	clang-tidy --quiet --warnings-as-errors='*' --checks='bugprone-*,-bugprone-easily-swappable-parameters' $(SOURCES) -- $(FLAGS)
