# A game with three kinds of hitch. Only the PNG load may be blamed on libpng: the slow script and
# the sleep are there to be told apart from it.
#
# It writes frames.log, with a line for each frame: 1 if it loaded the PNG, or else 0.
extends Node2D

const FRAMES = 480

var frame = 0
var frames_log = File.new()


func _ready():
	Engine.target_fps = 60
	frames_log.open("res://frames.log", File.WRITE)
	# The engine has already presented one frame, its splash screen.
	frames_log.store_line("0")


func compute(steps):
	var sum = 0.0
	for step in range(steps):
		sum += sqrt(step)
	return sum


func _process(_delta):
	frame += 1
	compute(15000)
	if frame % 60 == 20:
		compute(300000)
	var loads_png = frame % 60 == 50
	if loads_png:
		Image.new().load("res://big.png")
	if frame == 215:
		OS.delay_msec(1000)
	frames_log.store_line(str(int(loads_png)))
	update()
	if frame == FRAMES:
		frames_log.close()
		get_tree().quit()


func _draw():
	draw_circle(Vector2(frame % 160, 60), 10, Color.red)
