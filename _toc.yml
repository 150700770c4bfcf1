format: jb-book
root: book/index
parts:
  - caption: Start
    chapters:
      - file: book/start/getting_started
      - file: book/start/symptoms
  - caption: Joints
    chapters:
      - file: book/joints/armature
      - file: book/joints/springs
      - file: book/joints/pd_gains
      - file: book/joints/drives
      - file: book/joints/friction
      - file: book/joints/limits
      - file: book/joints/gearbox
      - file: book/joints/cable
      - file: book/joints/tumbling
  - caption: Contact
    chapters:
      - file: book/contact/slope
      - file: book/contact/materials
      - file: book/contact/torsion
      - file: book/contact/rolling
      - file: book/contact/bouncing
      - file: book/contact/stacks
      - file: book/contact/bin
      - file: book/contact/compliance
      - file: book/contact/conveyor
  - caption: Robots
    chapters:
      - file: book/robots/gripper
      - file: book/robots/loops
      - file: book/robots/legged
      - file: book/robots/force_sensors
      - file: book/robots/cloth
      - file: book/robots/your_robot
  - caption: Control
    chapters:
      - file: book/control/rate_and_delay
      - file: book/control/motors
      - file: book/control/balancing
      - file: book/control/fit
  - caption: Training
    chapters:
      - file: book/training/throughput
      - file: book/training/actuator_randomisation
      - file: book/training/payload
      - file: book/training/determinism
  - caption: Inside
    chapters:
      - file: book/inside/one_step
      - file: book/inside/performance
      - file: book/inside/writing_a_chapter
      - file: book/inside/code_tour
  - caption: Reference
    chapters:
      - file: book/reference/api
      - file: book/reference/options
      - file: book/reference/robot_files
      - file: book/reference/command
      - file: book/reference/mujoco
      - file: book/reference/isaac_lab
      - file: book/reference/topics
      - file: book/reference/glossary
      - file: book/reference/bibliography
