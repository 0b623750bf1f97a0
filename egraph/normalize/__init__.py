"""The normal forms, which `egraph.normal_forms` lists."""
