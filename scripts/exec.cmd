@rem Lets "npm start" say "exec node ..." on Windows too, where cmd has no exec.
@%*
