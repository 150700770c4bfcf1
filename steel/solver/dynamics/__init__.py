"""The motion without constraints: kinematics, forces, the mass matrix's factorization, and the integrators."""
