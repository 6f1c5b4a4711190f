openapi: 3.1.0
info: { title: Import service, version: 1.0.0 }
paths:
  /imports:
    post:
      operationId: startImport
  /imports/{id}/parse:
    parameters: [$ref: '#/components/parameters/id']
    post:
      operationId: parseFile
      tags: [background]
  /imports/{id}/index:
    parameters: [$ref: '#/components/parameters/id']
    post:
      operationId: indexRows
      tags: [background]
  /imports/{id}/notify:
    parameters: [$ref: '#/components/parameters/id']
    post:
      operationId: notifyUser
      tags: [background]
components:
  parameters:
    id: { name: id, in: path, required: true, schema: { type: string } }
