# CONNECT=HOST:PORT KEY_OWNER=$(id -u) docker compose up --detach --build
services:
  worker:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    command:
      - worker
      - --connect=${CONNECT:?set it to the HOST:PORT at which the run listens}
      - --keys=/run/secrets
      - --workers=${WORKERS:-4}
    # A secret from a file keeps its owner, and only the owner may read the key.
    user: "${KEY_OWNER:?set it to the number of the user who owns worker.key}"
    secrets: [worker.key]
    init: true
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

secrets:
  worker.key:
    file: ${KEY_FILE:-~/.spectide/keys/worker.key}
