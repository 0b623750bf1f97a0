"""Why a function came out as it did: each change, and a drawing of its e-graph."""
