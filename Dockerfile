# This image has git, which tells the build its commit.
FROM node:24 AS build
WORKDIR /app
COPY . .
# Only HEAD and the refs are copied, and git wants this folder beside them.
RUN mkdir -p .git/objects && npm ci --ignore-scripts && npm run build
# The workspaces are bundled into dist, so the image needs only the root's runtime dependencies. Left to itself, npm
# would keep the Prisma CLI and TypeScript, which @prisma/client names as optional peers.
RUN npm ci --ignore-scripts --omit=dev --omit=optional --workspaces=false

FROM node:24-slim
ENV NODE_ENV=production HOST=0.0.0.0
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/prisma/migrations prisma/migrations
COPY --from=build /app/dist dist
RUN ln -s /app/dist/sendwell.js /usr/local/bin/sendwell
USER node
EXPOSE 8080
ENTRYPOINT ["sendwell"]
CMD ["api"]
