"""The predicates that Memshelf itself gives a meaning to, beyond the attributes of a fact."""

# Their object is the user's own clause.
REQUEST = "has a standing request"
CONSTRAINT = "has a constraint"
SAID = "said"
DESCRIBED = "was described as"
PLANS = "plans"

ALIAS = "is also called"
