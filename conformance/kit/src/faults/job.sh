#!/bin/sh
# The command of every workload. It notes its own run in the journal, and prints the run's id.
# The harness writes `orders`: its own process id, a gate to wait at, and the code to exit with.
read -r harness gate code <orders || exit
exec 3>>journal
echo "began $1 $$" >&3
while test -e "gate.$gate" && kill -0 "$harness" 2>/dev/null; do sleep 0.05; done
echo "ended $1 $$" >&3
printf %s "$$"
exit "$code"
