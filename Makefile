# Every target sets up .venv on first use, unless an environment is active.
PYTHON ?= python3
RUN = $(PYTHON) scripts/environment.py
HW ?= $(hw)
TASK ?= $(task)
export ON ?= $(on)
THERE = $(if $(ON),--on "$$ON")
CHOICE = $(HW) $(addprefix --task ,$(TASK)) $(ARGS)
# Only a NAME that was typed counts: WSL keeps the computer's name in that variable.
WHO = $(if $(filter command line,$(origin NAME)),--name "$$NAME")

$(foreach word,$(MAKECMDGOALS),$(if $(wildcard assignments/$(word) assignments/$(word)_*),\
	$(error Name the assignment like this: make $(firstword $(MAKECMDGOALS)) HW=$(word))))

.PHONY: help setup test watch debug run show bench submit doctor

help:
	@grep -E '^[a-z]+:.*## ' Makefile | sed -E 's/^([a-z]+):.*## /make \1\t/' | expand -t 14

setup: ## Install the course's packages now, rather than on first use
	@$(RUN) -c pass

test: ## Run the public tests: [HW=hw1] [TASK=task07] [ON=cluster]
	@$(RUN) -m autograder test $(CHOICE) $(THERE)

watch: ## Test each file as you save it, until Ctrl-C: [HW=hw1]
	@$(RUN) -m autograder test --watch $(CHOICE) $(THERE)

debug: ## Use print and breakpoint() in a kernel: [HW=hw1] TASK=task07 [CASE=test_name]
	$(if $(TASK),,$(error Name the task, as in: make debug TASK=task07))
	@$(RUN) -m autograder debug $(CHOICE) $(if $(CASE),--case "$$CASE")

run: ## Run any GPU script, checked, with no GPU: FILE=try.py [SHOW=page.html]
	$(if $(FILE),,$(error Name the script, as in: make run FILE=try.py))
	@$(RUN) -m autograder run $(if $(SHOW),--show "$$SHOW") "$$FILE" $(ARGS)

show: ## Draw what your kernel's programs touch: [HW=hw1] TASK=task07
	$(if $(TASK),,$(error Name the task, as in: make show TASK=task07))
	@$(RUN) -m autograder show $(CHOICE)

bench: ## Time your kernels against torch, on a GPU: [HW=hw1] [TASK=task07] [ON=cluster]
	@$(RUN) -m autograder bench $(CHOICE) $(THERE)

submit: ## Pack and check what you hand in: [HW=hw1] [NAME=lastname-firstname] [ON=cluster]
	@$(RUN) -m autograder submit $(HW) $(WHO) $(ARGS) $(THERE)

doctor: ## Check this machine, or another: [ON=cluster]
	@$(RUN) -m autograder doctor $(THERE)

# Instructors only: a release leaves out everything from this line on.
.PHONY: demo check audit

demo: ## Grade sample work and show the results
	@$(RUN) -m scripts.demo

check: ## The project's own lint, types and tests
	@$(RUN) --dev -m ruff check .
	@$(RUN) --dev -m ruff format --check .
	@$(RUN) --dev -m mypy
	@$(RUN) --dev -c 'from importlinter.cli import lint_imports_command as lint; lint()' --no-cache
	@$(RUN) --dev -m autograder stubs --check
	@$(RUN) --dev -m compileall -q autograder # the tests start it hundreds of times
	@$(RUN) --dev -m pytest -n 2 --dist worksteal $(ARGS)

audit: ## Try every mutant and known kernel against the tests: [HW=hw1] [TASK=task07]
	@$(RUN) -m autograder audit $(CHOICE) $(THERE)
