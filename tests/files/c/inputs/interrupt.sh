#!/bin/bash
# A C compiler that sends $SIGNAL to its caller in the step whose arguments match $STEP, after doing that step.
cc "$@" || exit
if [[ " $* " == $STEP ]]; then
  sleep 60 &
  echo $! > sleeper
  kill -s "$SIGNAL" $PPID
  [[ $IGNORED ]] && kill $! || wait
fi
