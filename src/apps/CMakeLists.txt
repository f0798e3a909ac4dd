# One small main per program.
