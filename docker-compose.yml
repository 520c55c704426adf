# Postgres, and two replicas behind a proxy. See docs/reference/operations.md.
name: pfws

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: pfws
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-pfws}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pfws]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  pfws:
    build: .
    deploy:
      replicas: 2
    environment:
      PFWS_DATABASE_URL: postgresql://pfws@postgres/pfws
      PGPASSWORD: *password
      PFWS_ADMIN_KEY: ${PFWS_ADMIN_KEY:?set it to a secret of at least 16 characters}
      PFWS_WEBHOOK_URL: ${PFWS_WEBHOOK_URL:-}
      PFWS_WEBHOOK_SECRET: ${PFWS_WEBHOOK_SECRET:-}
      PFWS_WORKERS: ${PFWS_WORKERS:-1}
    depends_on:
      postgres:
        condition: service_healthy
    stop_grace_period: 30s
    restart: unless-stopped

  proxy:
    image: nginx:1.28-alpine
    ports:
      - ${PFWS_PUBLISH:-127.0.0.1:8000}:8000
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on:
      pfws:
        condition: service_healthy
    restart: unless-stopped

volumes:
  postgres:
