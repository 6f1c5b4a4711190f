// What core knows of Postgres: the shape of the connection that a hook is handed.

/** A statement that each connection parses once. */
export interface PreparedStatement {
  name: string;
  text: string;
}

/** A statement with its values. */
export type Query = [statement: PreparedStatement | string, values?: unknown[]];

export interface Sql {
  query<Row>(statement: PreparedStatement | string, values?: unknown[]): Promise<Row[]>;
}
