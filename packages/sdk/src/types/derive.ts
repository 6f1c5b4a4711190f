/** The type of a field when it is neither null nor left out. */
export type Field<Type, Name extends keyof Type> = NonNullable<Type[Name]>;

/** `Type`, with the fields of `Changes` in place of its own. */
export type With<Type, Changes> = Omit<Type, keyof Changes> & Changes;
