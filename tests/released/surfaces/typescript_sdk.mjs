// Prints the surface of the built SDK in the working folder, as its users' compiler sees it.
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

const require = createRequire(resolve("package.json"));
const ts = require("typescript");
const { exports } = require("./package.json");
const entryPoints = exports["."] ?? exports;
const program = ts.createProgram([entryPoints.types], { strict: true, target: ts.ScriptTarget.ES2022, module: ts.ModuleKind.NodeNext });
const checker = program.getTypeChecker();
const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entryPoints.types)));
const built = await import(pathToFileURL(resolve(entryPoints.default)));

const entries = {};
const schemas = {};
const names = new Map();

const typeOf = (symbol) => checker.getTypeOfSymbol(symbol);
const isOurs = (symbol) => symbol.declarations?.some((node) => !node.getSourceFile().fileName.includes("node_modules"));

function schemaOf(type) {
  return names.has(type) ? { $ref: names.get(type) } : spelledOut(type);
}

function spelledOut(type) {
  const { flags } = type;
  if (flags & (ts.TypeFlags.Any | ts.TypeFlags.Unknown)) return {};
  if (type.isUnion()) return unionOf(type.types.filter((each) => !(each.flags & ts.TypeFlags.Undefined)));
  if (type.isLiteral()) return { type: typeof type.value, enum: [type.value] };
  if (flags & ts.TypeFlags.BooleanLiteral) return { type: "boolean", enum: [type === checker.getTrueType()] };
  if (checker.isArrayType(type)) return { type: "array", items: schemaOf(checker.getTypeArguments(type)[0]) };
  if (type.getCallSignatures().length) return { type: "function" };
  const isOpaque = !(flags & ts.TypeFlags.StructuredType) || (type.isClassOrInterface() && !isOurs(type.symbol));
  if (isOpaque) return { type: flags & ts.TypeFlags.NonPrimitive ? "any object" : checker.typeToString(type) };
  // The compiler numbers a symbol, such as Symbol.toStringTag, differently each time.
  const fields = type.getProperties().filter((field) => !field.name.startsWith("__@"));
  return {
    type: "object",
    properties: Object.fromEntries(fields.map((field) => [field.name, schemaOf(typeOf(field))])),
    required: fields.filter((field) => !(field.flags & ts.SymbolFlags.Optional)).map((field) => field.name),
    additionalProperties: type.getStringIndexType() && schemaOf(type.getStringIndexType()),
  };
}

/** The literals of one type become one enum. */
function unionOf(types) {
  const anyOf = [];
  for (const schema of types.map(schemaOf)) {
    const sibling = schema.enum && anyOf.find((other) => other.enum && other.type === schema.type);
    if (sibling) sibling.enum.push(...schema.enum);
    else anyOf.push(schema);
  }
  for (const schema of anyOf) if (schema.type === "boolean" && schema.enum?.length === 2) delete schema.enum;
  return anyOf.length === 1 ? anyOf[0] : { anyOf };
}

function acceptedBy({ parameters }) {
  const label = (parameter) => `argument ${parameters.indexOf(parameter) + 1}`;
  return {
    properties: Object.fromEntries(parameters.map((each) => [label(each), schemaOf(typeOf(each))])),
    required: parameters.filter((each) => !checker.isOptionalParameter(each.valueDeclaration)).map(label),
  };
}

function callOf(signature) {
  const result = signature.getReturnType();
  const properties = { [result.getProperty("then") ? "awaited" : "value"]: schemaOf(checker.getAwaitedType(result)) };
  const iterable = result.isIntersection() && result.types.find((part) => part.symbol?.name === "AsyncIterable");
  if (iterable) properties.iterated = schemaOf(checker.getTypeArguments(iterable)[0]);
  return { accepts: acceptedBy(signature), returns: { properties } };
}

function addValue(name, type) {
  const [signature] = type.getCallSignatures();
  entries[name] = signature ? callOf(signature) : { returns: schemaOf(type) };
}

function addClass(name, symbol) {
  entries[`new ${name}`] = { accepts: acceptedBy(typeOf(symbol).getConstructSignatures()[0]) };
  for (const [other, base] of Object.entries({ ...built, Error })) {
    if (base.isPrototypeOf(built[name])) entries[`${name} is a ${other}`] = {};
  }
  // Another name for a class needs no second list of its members.
  if (name !== symbol.name) return void (entries[name] = { sameAs: symbol.name });
  for (const member of checker.getDeclaredTypeOfSymbol(symbol).getProperties().filter(isOurs)) {
    const isHidden = ts.getCombinedModifierFlags(member.valueDeclaration) & ts.ModifierFlags.NonPublicAccessibilityModifier;
    if (!isHidden && !member.name.startsWith("#")) addValue(`${name}.${member.name}`, typeOf(member));
  }
}

function addType(name, type, parameters = []) {
  if (!parameters.length) {
    schemas[name] = spelledOut(type);
    entries[`type ${name}`] = { accepts: { $ref: name }, returns: { $ref: name } };
    return;
  }
  // What a generic type comes to shows in the methods that use it.
  const bounds = parameters.map((node) => (node.constraint ? schemaOf(checker.getTypeFromTypeNode(node.constraint)) : {}));
  const required = parameters.flatMap((node, index) => (node.default ? [] : [String(index)]));
  entries[`type ${name}<>`] = { accepts: { properties: { ...bounds }, required } };
}

/** Those of the variables that a request shows to have been read. */
async function addVariables() {
  for (const prefix of ["MEMSHELF_", "MEMORY_SODA_"]) {
    const given = (process.env = { [`${prefix}API_KEY`]: "the-key", [`${prefix}BASE_URL`]: "http://the-server" });
    const echo = async (url, { headers }) => new Response(`${url} ${JSON.stringify(headers)}`);
    const sent = await new built.Memshelf({ fetch: echo }).health();
    for (const [name, value] of Object.entries(given)) if (sent.includes(value)) entries[`variable ${name}`] = {};
  }
}

const symbols = new Map(exported.map((each) => [each.name, each.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(each) : each]));
if (symbols.has("components")) {
  const components = checker.getDeclaredTypeOfSymbol(symbols.get("components"));
  for (const schema of typeOf(components.getProperty("schemas")).getProperties()) {
    names.set(typeOf(schema), `components.${schema.name}`);
  }
  for (const [type, name] of names) addType(name, type);
  symbols.delete("components");
}
for (const [name, symbol] of symbols) {
  if (name in built && symbol.flags & ts.SymbolFlags.Class) addClass(name, symbol);
  else if (name in built) addValue(name, typeOf(symbol));
  else addType(name, checker.getDeclaredTypeOfSymbol(symbol), symbol.declarations[0].typeParameters);
}
await addVariables();
console.log(JSON.stringify({ entries, schemas }));
