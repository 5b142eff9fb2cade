// As in app/text/predicates.py. The object of each is a clause that reads well alone.
export const REQUEST = "has a standing request";
export const CONSTRAINT = "has a constraint";
